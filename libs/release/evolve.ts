import type {
  CanaryStarted,
  CheckpointEvaluated,
  CheckpointPromoted,
  LineageStarted,
  OperatorRequested,
} from '../records/types.js';
import {
  holdOf,
  isCleared,
  liveOf,
  lostOriginOf,
  overlap,
  parentDueOf,
  positionOf,
  trialOf,
  type Checkpoint,
  type Release,
  type ReleaseEvent,
  type Trial,
} from './release.js';

/** An event that does not follow from the state, such as a second answer, gives that same state. */
export function evolve(state: Release, event: ReleaseEvent): Release {
  const next = apply(state, event);
  return next === state ? state : withNextProposal(withoutMoot(next));
}

/** A scope's release, once its parent's has moved. The same state if that is nothing to the scope. */
export function follow(state: Release, parent: Release): Release {
  const { lineage, shelved, liveSince, halt } = parent;
  const shared = { lineage, shelved, liveSince, halt, hold: holdOf(parent) };
  const known = state.shared;
  if (!known) return { ...state, shared, base: state.base ?? parent.base };
  // A lead over the last shared checkpoint is none over this one.
  if (known.lineage !== lineage) return { ...withoutPass(state), shared };
  return known.hold === shared.hold && known.halt === halt ? state : { ...state, shared };
}

function apply(state: Release, event: ReleaseEvent): Release {
  const { cycle } = state;
  const collecting: Release = { ...state, cycle: { phase: 'collecting' } };
  const answers = (batch_id: string): boolean =>
    cycle.phase === 'training' && cycle.batch.batch_id === batch_id;
  const trial = 'checkpoint' in event ? trialOf(state, event.checkpoint) : null;

  switch (event.type) {
    case 'scope_founded':
      return state.foundedAt === null ? { ...state, foundedAt: event.at } : state;
    case 'batch_sealed': {
      const follows = event.parent === liveOf(state) && event.arrived_from >= state.sealedUntil;
      const free = withProposalRequeued(state);
      if (free.cycle.phase !== 'collecting' || !follows) return state;
      return {
        ...free,
        base: event.base_revision ?? state.base,
        batches: state.batches + 1,
        sealedUntil: event.arrived_until,
        cycle: { phase: 'training', batch: event },
      };
    }
    case 'training_failed':
      if (!answers(event.batch_id)) return state;
      return { ...collecting, failure: lostOriginOf(state) ? null : event };
    case 'checkpoint_published':
      return answers(event.batch_id) && event.parent === parentDueOf(state)
        ? { ...state, failure: null, cycle: newTrial(event) }
        : state;
    case 'model_proposed':
      return knows(state, event.checkpoint)
        ? state
        : { ...state, proposals: [...state.proposals, event] };
    case 'checkpoint_evaluated':
      return withVerdict(state, trial, event);
    case 'canary_started':
      return trial ? withCanary(state, trial, event) : state;
    case 'approval_requested':
      return trial ? { ...state, cycle: { ...trial, phase: 'awaiting_approval' } } : state;
    case 'checkpoint_promoted':
      if (!trial) return state;
      return {
        ...withAssignment(collecting, event),
        lineage: [...state.lineage, trial.candidate],
        liveSince: event.at,
      };
    case 'checkpoint_rejected':
      return trial ? collecting : state;
    case 'checkpoint_rolled_back': {
      if (trial) return collecting;
      const position = positionOf(state, event.checkpoint);
      if (position < 0) return state;
      const lineage = state.lineage.slice(0, position);
      const { proposals } = withProposalRequeued(state);
      // A batch that was abandoned with its parent is no failure of the trainer's.
      return { ...collecting, proposals, lineage, liveSince: event.at, failure: null };
    }
    case 'lineage_started':
      // With no base on record there is no lineage to shelve.
      if (state.base === null)
        return { ...state, base: event.base_revision, sealedUntil: event.at };
      return state.base === event.base_revision
        ? state
        : withBase(withProposalRequeued(state), event);
    case 'training_halted':
      return { ...state, halt: event };
    case 'coverage_changed':
      return { ...withoutPass(state), outage: event };
    case 'period_excluded':
      return {
        ...withoutPass(state),
        // What is left of an outage that was excluded in part is checked again.
        outage: state.outage && overlap(state.outage, event) ? null : state.outage,
        failure: null,
        excluded: [...state.excluded, event],
      };
    case 'operator_requested':
      return withRequest(state, event);
    case 'request_refused': {
      const requests = state.requests.filter(
        ({ action, checkpoint }) => action !== event.action || checkpoint !== event.checkpoint,
      );
      return { ...state, requests };
    }
  }
}

function newTrial(candidate: Checkpoint): Trial {
  return { phase: 'evaluating', candidate, checks: {}, canary: null };
}

function knows(state: Release, name: string): boolean {
  const isProposed = state.proposals.some(({ checkpoint }) => checkpoint === name);
  return isProposed || trialOf(state, name) !== null || positionOf(state, name) >= 0;
}

/** The first verdict of a check counts. Only a failure overrules one, and only while users are served. */
function withVerdict(state: Release, trial: Trial | null, event: CheckpointEvaluated): Release {
  const { check, checkpoint, verdict, rollout_id, measurements } = event;
  if (trial?.canary || positionOf(state, checkpoint) >= 0) {
    if (verdict === 'fail') return state.alarm ? state : { ...state, alarm: event };
    if (rollout_id !== trial?.canary?.rollout_id) return state;
    // It was worked out before the last exclusion, and appended after it.
    if ((measurements.excluded_periods ?? Infinity) < state.excluded.length) return state;
  }
  if (!trial || trial.checks[check]) return state;
  const phase = check === 'gate' ? 'evaluated' : trial.phase;
  return { ...state, cycle: { ...trial, phase, checks: { ...trial.checks, [check]: event } } };
}

function withCanary(state: Release, trial: Trial, canary: CanaryStarted): Release {
  if (!isCleared(trial) || canary.stage !== (trial.canary?.stage ?? 0) + 1) return state;
  const checks = { ...trial.checks, canary: undefined };
  return { ...withAssignment(state, canary), cycle: { ...trial, phase: 'canary', checks, canary } };
}

function withAssignment(state: Release, event: CanaryStarted | CheckpointPromoted): Release {
  const { unit, holdback, at } = event;
  const isSame = unit === state.assignment.unit && holdback === state.assignment.holdback;
  return isSame ? state : { ...state, assignment: { unit, holdback }, assignedSince: at };
}

/** A stage that passed on episodes which have since come into doubt is judged again. */
function withoutPass(state: Release): Release {
  const { cycle } = state;
  if (cycle.phase !== 'canary' || cycle.checks.canary?.verdict !== 'pass') return state;
  return { ...state, cycle: { ...cycle, checks: { ...cycle.checks, canary: undefined } } };
}

function withRequest(state: Release, request: OperatorRequested): Release {
  switch (request.action) {
    case 'pause':
      return { ...state, pause: request };
    case 'resume': {
      const coverageSince = state.outage ? state.outage.arrived_until : state.coverageSince;
      return { ...state, halt: null, pause: null, outage: null, coverageSince };
    }
    case 'promote':
    case 'rollback':
      return { ...state, requests: [...state.requests, request] };
  }
}

/** What the old base model served must not train the new one. */
function withBase(state: Release, { base_revision, at }: LineageStarted): Release {
  const { [base_revision]: lineage = [], ...others } = state.shelved;
  return {
    ...state,
    base: base_revision,
    lineage,
    shelved: { ...others, [state.base!]: state.lineage },
    liveSince: at,
    failure: null,
    sealedUntil: Math.max(state.sealedUntil, at),
    cycle: { phase: 'collecting' },
  };
}

/** A request or an alarm ends once its checkpoint has gone where it was to go, by whatever cause. */
function withoutMoot(state: Release): Release {
  const stands = (checkpoint: string | null, orIsPromoted: boolean): boolean =>
    trialOf(state, checkpoint) !== null || (orIsPromoted && positionOf(state, checkpoint) >= 0);
  return {
    ...state,
    requests: state.requests.filter(({ action, checkpoint }) =>
      stands(checkpoint, action === 'rollback'),
    ),
    alarm: state.alarm && stands(state.alarm.checkpoint, true) ? state.alarm : null,
  };
}

function withNextProposal(state: Release): Release {
  const [next, ...proposals] = state.proposals;
  if (!next || state.cycle.phase !== 'collecting') return state;
  return { ...state, cycle: newTrial(next), proposals };
}

/** A proposal can take its turn between the controller's reading and its writing. It loses nothing. */
function withProposalRequeued(state: Release): Release {
  const { cycle, proposals } = state;
  if (cycle.phase !== 'evaluating' || cycle.candidate.type !== 'model_proposed') return state;
  return { ...state, cycle: { phase: 'collecting' }, proposals: [cycle.candidate, ...proposals] };
}
