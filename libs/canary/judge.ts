import type { CanaryStarted, Comparison } from '../records/types.js';
import { isTrained, liveOf, trialOf, type Checkpoint, type Release } from '../release/release.js';
import type { ReleaseSettings } from '../release/settings.js';
import { compareArms, type Control, type Rules } from './compare.js';
import type { ArmEvidence, ArmName, Evidence } from './evidence.js';
import { findLostLead, lackOfLead } from './lead.js';
import { GUARDRAILS, isGuardrail, isMonitor, limitOf, type Guardrail } from './metrics.js';
import { findMismatch } from './sample-ratio.js';
import { changeOf, describe, limitIn, relativeOf } from './wording.js';

/** What one look at the evidence finds of one arm. */
export interface Judgement {
  checkpoint: string;
  arm: ArmName;
  check: 'canary' | 'holdback' | 'monitors' | 'shared';
  /** Null while it is too early to say. */
  verdict: 'pass' | 'fail' | 'unknown' | null;
  reason: string;
  comparisons: Comparison[];
  /** The comparison that failed. */
  cause?: Comparison;
}

export interface Look {
  release: Release;
  settings: ReleaseSettings;
  evidence: Evidence;
  /** The evidence is all that arrived before this. */
  until: number;
  now: number;
  isOneLook?: boolean;
}

type Controls = [Control, ArmEvidence][];

/** The candidate's arm against the live one, and against the holdback so that harms cannot add up. */
export function judgeCanary(look: Look, canary: CanaryStarted): Judgement {
  const { release, evidence, now } = look;
  const { candidate } = trialOf(release)!;
  const controls: Controls = [['incumbent', evidence.live]];
  if (canary.holdback > 0 && release.lineage.length > 0) {
    controls.push(['holdback', evidence.holdback]);
  }
  const rules = rulesFor(candidate, look, canary.stages);
  const comparisons = controls.flatMap(([name, arm]) =>
    compareArms(evidence.canary, arm, name, rules),
  );
  const { checkpoint } = candidate;
  const subject = { checkpoint, arm: 'canary', check: 'canary', comparisons } as const;

  const mismatch = findMismatch(evidence, canary);
  if (mismatch) return { ...subject, verdict: 'fail', reason: mismatch };
  const alarm = findAlarm(candidate, comparisons);
  if (alarm) return { ...subject, ...alarm };
  const lack =
    release.outage?.reason ??
    lackOf(look, canary, controls, comparisons) ??
    (canary.stage === canary.stages ? lackOfLead(release, comparisons) : null);
  if (!lack) return { ...subject, verdict: 'pass', reason: passOf(canary, evidence, comparisons) };
  return now < canary.deadline
    ? { ...subject, verdict: null, reason: lack }
    : { ...subject, verdict: 'unknown', reason: `inconclusive at its time limit: ${lack}` };
}

/** A promotion ends no watch: a collapse may show only later, or only against the base model. */
export function judgeLive(look: Look): Judgement | null {
  const { release, evidence } = look;
  const live = release.lineage.at(-1);
  if (!live || findMismatch(evidence, release.assignment)) return null;
  const rules = { ...rulesFor(live, look, 1), isPromoted: true };
  const comparisons = compareArms(evidence.live, evidence.holdback, 'holdback', rules);
  const alarm = findAlarm(live, comparisons);
  const lost = alarm?.check ? null : findLostLead(look, comparisons);
  if (lost) {
    // The scope falls back, so all of its own checkpoints go: the first, with its descendants.
    const { checkpoint } = release.lineage[0]!;
    return { checkpoint, arm: 'live', check: 'shared', verdict: 'fail', reason: lost, comparisons };
  }
  const checkpoint = liveOf(release);
  return alarm && { checkpoint, arm: 'live', check: 'holdback', comparisons, ...alarm };
}

/** Another model counts tokens in its own way, and is not trained here. A scope's control may be one. */
function rulesFor(
  subject: Checkpoint,
  { release, settings, isOneLook }: Look,
  stages: number,
): Rules {
  const compared = [subject, ...(release.shared?.lineage.slice(-1) ?? [])];
  const unlike = compared.every(isTrained) ? {} : { length: null, excluded: null };
  const monitors = { ...settings.monitors, ...unlike };
  return { settings: { ...settings, monitors }, stages, isOneLook };
}

type Alarm = Pick<Judgement, 'verdict' | 'reason' | 'cause'> & { check?: 'monitors' };

/**
 * A collapse that is surely paid less is only harm, which more training can mend. A guardrail may
 * end a hack's canary before a monitor is sure, so once one has, a suspect monitor counts.
 */
function findAlarm(subject: Checkpoint, comparisons: Comparison[]): Alarm | null {
  const beyond = comparisons.filter(({ finding }) => finding === 'beyond');
  const sure = beyond.find(({ metric }) => isMonitor(metric)) ?? beyond[0];
  if (!sure) return null;
  const rows = comparisons.filter(({ against }) => against === sure.against);
  const moved = rows
    .filter((one) => beyond.includes(one) || (one.finding === 'suspect' && isMonitor(one.metric)))
    .toSorted((a, b) => Number(isMonitor(b.metric)) - Number(isMonitor(a.metric)));
  const findings = moved.map(pastLimit).join('; ');
  const cause = isMonitor(sure.metric) ? sure : moved[0]!;
  const paid = rows.find(({ metric }) => metric === 'trained_reward');
  if (!isMonitor(cause.metric) || !isTrained(subject) || !paid || paid.high < 0) {
    return { verdict: 'fail', reason: `harm: ${findings}`, cause: sure };
  }
  const reason =
    `behaviour collapsed while the reward that it trains on ${paid.low > 0 ? 'rose' : 'held'}, ` +
    `${changeOf(paid)}: ${findings}. Check the reward with onpolicy audit before you resume`;
  return { check: 'monitors', verdict: 'fail', reason, cause };
}

function pastLimit(one: Comparison): string {
  return `${describe(one)}, ${one.finding === 'beyond' ? 'past' : 'likely past'} ${limitIn(one)}`;
}

/** What keeps a stage from passing. An early one has only to show no harm, on few users. */
function lackOf(
  { settings, evidence, until }: Look,
  canary: CanaryStarted,
  controls: Controls,
  comparisons: Comparison[],
): string | null {
  const { min_units, stage_time } = settings.canary;
  const fewest = Math.min(evidence.canary.units, evidence.live.units);
  if (fewest < min_units) {
    const hint = fewest > 0 ? '' : ' (an episode counts if its inferences give arm and rollout_id)';
    return `an arm has closed episodes of ${fewest} ${canary.unit}s, and needs ${min_units}${hint}`;
  }
  // A well-paid hack clears the guardrails early, and must not outrun the monitors by it.
  const suspect = comparisons.find(({ finding }) => finding === 'suspect');
  if (suspect) return pastLimit(suspect);
  if (canary.stage < canary.stages) {
    return until - canary.at < stage_time ? 'its closed episodes do not span stage_time yet' : null;
  }
  const guardrails = (Object.keys(GUARDRAILS) as Guardrail[]).filter(
    (metric) => limitOf(settings, metric) !== null,
  );
  const open = controls.flatMap(([against, control]) =>
    guardrails.flatMap((metric) => {
      const units = [evidence.canary, control].map(({ sums }) => sums[metric].units);
      // A product that has no such signal has no such guardrail.
      if (control.units > 0 && Math.max(...units) === 0) return [];
      if (Math.min(...units) < min_units) {
        return `${metric} has ${units.join(' and ')} ${canary.unit}s against the ${against}, and needs ${min_units}, or its margin off`;
      }
      const one = comparisons.find((c) => c.metric === metric && c.against === against)!;
      if (one.finding === 'within') return [];
      return `${metric} against the ${against}, ${changeOf(one)}, may be past ${limitIn(one)}`;
    }),
  );
  return open.length > 0 ? open.join('; ') : null;
}

function passOf(canary: CanaryStarted, evidence: Evidence, comparisons: Comparison[]): string {
  const seen = `${evidence.canary.episodes} episodes of ${evidence.canary.units} ${canary.unit}s`;
  if (canary.stage < canary.stages) return `no harm in ${seen}`;
  const changes = comparisons
    .filter(({ metric, against }) => isGuardrail(metric) && against === 'incumbent')
    .map((one) => `${one.metric} ${relativeOf(one) ?? changeOf(one)}`);
  return `each guardrail is within its margin, in ${seen}: ${changes.join(', ')}`;
}
