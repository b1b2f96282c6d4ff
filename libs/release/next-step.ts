import { formatDuration } from '../config/duration.js';
import { disown, type ReleaseCommand } from './decide.js';
import { holdOf, isCleared, trialOf, type Release, type Trial } from './release.js';
import { whyNotPromote } from './requests.js';
import type { ReleaseSettings } from './settings.js';

/** To `collect` is to seal a batch if its cohort is ready, which the warehouse must tell. */
export type Step = ReleaseCommand | { type: 'wait' } | { type: 'collect' };

const WAIT: Step = { type: 'wait' };

/** The evaluator ends a canary at its deadline. Past this it is taken to be down. */
const EVALUATOR_GRACE_MS = 5 * 60_000;

/** What the controller has to attempt next. Whatever protects users comes first, in any mode. */
export function nextStep(state: Release, settings: ReleaseSettings, now: number): Step {
  const urgent = protect(state, settings, now) ?? obey(state, settings, now);
  if (urgent) return urgent;
  const { cycle } = state;
  const { mode } = settings;
  if (mode === 'observe') return WAIT;
  if (cycle.phase === 'training') {
    return now >= cycle.batch.deadline ? { type: 'time_out', now } : WAIT;
  }
  const trial = trialOf(state);
  const ending = trial && endOf(trial, settings, now);
  if (ending) return ending;
  if (holdOf(state)) return WAIT;
  if (!trial || (mode === 'train' && trial.phase === 'evaluated')) return { type: 'collect' };
  return advance(trial, settings, now);
}

function protect(state: Release, { mode }: ReleaseSettings, at: number): Step | null {
  const { alarm } = state;
  if (alarm) {
    const { checkpoint, reason, check, examples } = alarm;
    const halt = check === 'monitors' ? { halt: { examples } } : {};
    return { type: 'roll_back', checkpoint, reason, at, ...halt };
  }
  const disowning = disown(state, at);
  if (disowning) return disowning;
  const request = state.requests.find(({ action }) => action === 'rollback');
  if (request) {
    const reason = `by an operator: ${request.reason}`;
    return { type: 'roll_back', checkpoint: request.checkpoint!, reason, at };
  }
  const isUnwatched = mode !== 'release' && trialOf(state)?.canary;
  return isUnwatched
    ? { type: 'reject', reason: `the mode became ${mode} during its canary` }
    : null;
}

function obey(state: Release, settings: ReleaseSettings, at: number): Step | null {
  const { mode } = settings;
  const request = state.requests.find(({ action }) => action === 'promote');
  if (!request) return null;
  const reason = mode === 'release' ? whyNotPromote(state) : `the mode is ${mode}, not release`;
  return reason
    ? { type: 'refuse', request, reason }
    : {
        type: 'promote',
        reason: `by an operator: ${request.reason}`,
        at,
        ...assignmentOf(trialOf(state)!, settings),
      };
}

/** A canary keeps what it began with. Only `ramp: []` does without a holdback, and its watch. */
function assignmentOf(trial: Trial, { canary }: ReleaseSettings): Release['assignment'] {
  const { unit, holdback } = trial.canary ?? canary;
  return { unit, holdback: trial.canary || canary.ramp.length > 0 ? holdback : 0 };
}

/** A candidate that has failed, or whose canary ran out of time, goes no further by itself. */
function endOf(trial: Trial, settings: ReleaseSettings, now: number): Step | null {
  const { phase, checks, canary } = trial;
  if (phase === 'evaluated') {
    const failed = [checks.gate, checks.probe].find((check) => check && check.verdict !== 'pass');
    return failed ? { type: 'reject', reason: failed.reason } : null;
  }
  if (phase !== 'canary' || checks.canary?.verdict === 'pass') return null;
  if (!checks.canary && now < canary!.deadline + EVALUATOR_GRACE_MS) return null;
  const reason =
    checks.canary?.reason ??
    'inconclusive: no verdict came by the time limit; check the evaluator and the warehouse';
  return { type: settings.canary.on_inconclusive, reason };
}

function advance(trial: Trial, settings: ReleaseSettings, at: number): Step {
  const { phase, checks, canary: current } = trial;
  const passed = current ? checks.canary : checks.gate;
  if (!isCleared(trial) || phase === 'awaiting_approval' || !passed) return WAIT;

  const { ramp, time_limit } = settings.canary;
  const assignment = assignmentOf(trial, settings);
  const isLast = current ? current.stage === current.stages : ramp.length === 0;
  if (isLast) {
    const reason = current ? passed.reason : `${passed.reason}; the canary is off`;
    return settings.approval
      ? { type: 'ask', reason }
      : { type: 'promote', reason, at, ...assignment };
  }
  // A ramp that was changed during the canary goes on from the share that has been reached.
  const ahead = ramp.filter((share) => share > (current?.share ?? 0));
  const share = ahead[0] ?? current!.share;
  const stage = (current?.stage ?? 0) + 1;
  return {
    type: 'start_stage',
    stage: {
      stage,
      stages: stage + Math.max(0, ahead.length - 1),
      share,
      ...assignment,
      at,
      deadline: at + time_limit,
      reason: `${passed.reason}; this stage has ${formatDuration(time_limit)}`,
    },
  };
}
