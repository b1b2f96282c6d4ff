import { describeTriggers } from '../batches/trigger.js';
import type { Policy } from '../config/config.js';
import { nextStep } from '../release/next-step.js';
import { isTrainable, trialOf, type Release } from '../release/release.js';
import { configuredOf } from '../scopes/names.js';

export const HOLDS = ['halted', 'coverage', 'paused'] as const;

export interface Hold {
  kind: (typeof HOLDS)[number];
  reason: string;
}

/** What an operator asks of a release: what is on trial, what it waits for, and what holds it. */
export interface Standing {
  /** Its stage and share are 0 until its canary begins. */
  candidate: {
    checkpoint: string;
    stage: number;
    stages: number | null;
    share: number;
    deadline: number | null;
  } | null;
  waiting_for: string | null;
  holds: Hold[];
  /** The period of the `coverage` hold. */
  outage: { signal: string; arrived_from: number; arrived_until: number } | null;
}

export function standingOf(release: Release, policy: Policy, now: number): Standing {
  const trial = trialOf(release);
  const { stage = 0, stages = null, share = 0, deadline = null } = trial?.canary ?? {};
  const { outage } = release;
  return {
    candidate: trial && { checkpoint: trial.candidate.checkpoint, stage, stages, share, deadline },
    waiting_for: waitOf(release, policy, now),
    holds: holdsOf(release),
    outage: outage && {
      signal: outage.signal,
      arrived_from: outage.arrived_from,
      arrived_until: outage.arrived_until,
    },
  };
}

export function holdsOf({ halt, outage, pause }: Release): Hold[] {
  const causes = [
    ['halted', halt],
    ['coverage', outage],
    ['paused', pause],
  ] as const;
  return causes.flatMap(([kind, cause]) => (cause ? { kind, reason: cause.reason } : []));
}

function waitOf(release: Release, policy: Policy, now: number): string | null {
  const { type } = nextStep(release, policy, now);
  if (type !== 'wait' && type !== 'collect') return `the controller, to ${type.replace('_', ' ')}`;
  if (policy.mode === 'observe') return null;
  const { cycle, shared } = release;
  if (type === 'collect') {
    return isTrainable(release) ? `a batch: ${describeTriggers(policy.batch)}` : 'a proposed model';
  }
  if (cycle.phase === 'training') return `the ${cycle.batch.trainer} trainer`;
  if (cycle.phase === 'evaluating') return 'the gate';
  if (cycle.phase === 'awaiting_approval') {
    // Without the name, a rollback would take the live checkpoint if the candidate serves nobody.
    const { checkpoint } = cycle.candidate;
    return `\`onpolicy promote ${checkpoint}\` or \`onpolicy rollback ${checkpoint}\``;
  }
  if (holdsOf(release).length > 0) return 'an operator, to lift the hold';
  if (shared?.hold) return `an operator, since ${configuredOf(policy.name)} is ${shared.hold}`;
  return cycle.phase === 'canary' ? 'the verdict on this stage' : 'the probe';
}
