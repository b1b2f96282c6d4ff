import type {
  BatchSealed,
  CanaryStarted,
  CheckpointEvaluated,
  CheckpointPublished,
  Topics,
  TrainingFailed,
  TrainingHalted,
} from '../records/types.js';
import { withCanary } from './canary.js';

export type ReleaseEvent = Topics['checkpoints'];

/** The checkpoint that every policy starts from: the model with no adapter. */
export const BASE = 'base';

export type Cycle =
  | { phase: 'collecting' }
  | { phase: 'training'; batch: BatchSealed }
  | { phase: 'evaluating'; candidate: CheckpointPublished }
  | {
      phase: 'evaluated';
      candidate: CheckpointPublished;
      evaluation: CheckpointEvaluated;
      canary?: CanaryStarted;
    };

/** Where one policy stands. It has at most one batch or candidate at a time. */
export interface Release {
  policy: string;
  /** The promoted checkpoints, oldest first. */
  lineage: CheckpointPublished[];
  batches: number;
  /** Episodes that arrived before this belong to a batch that is already sealed. */
  sealedUntil: number;
  cycle: Cycle;
  /** Of the last batch that was answered, if that failed. */
  failure: TrainingFailed | null;
  /** Until an operator resumes, no batch is sealed and no candidate is promoted. */
  halt: TrainingHalted | null;
}

export function initialRelease(policy: string): Release {
  const cycle: Cycle = { phase: 'collecting' };
  return { policy, lineage: [], batches: 0, sealedUntil: 0, cycle, failure: null, halt: null };
}

export function liveOf({ lineage }: Release): string {
  return lineage.at(-1)?.checkpoint ?? BASE;
}

/** The live checkpoint and its parent: those whose episodes are fresh enough to train on. */
export function recentOf({ lineage }: Release): string[] {
  const live = lineage.at(-1);
  return live ? [live.checkpoint, live.parent] : [BASE];
}

/** The name of a policy's nth batch, and of the checkpoint that is trained on it. */
export function namesOf(policy: string, number: number): { batch_id: string; checkpoint: string } {
  const suffix = String(number).padStart(4, '0');
  return { batch_id: `${policy}-batch-${suffix}`, checkpoint: `${policy}-${suffix}` };
}

/** An event that does not follow from the state, such as a second answer, changes nothing. */
export function evolve(state: Release, event: ReleaseEvent): Release {
  const { cycle } = state;
  const collecting: Release = { ...state, cycle: { phase: 'collecting' } };
  const answers = (batch_id: string): boolean =>
    cycle.phase === 'training' && cycle.batch.batch_id === batch_id;
  const candidateNamed = (checkpoint: string): CheckpointPublished | undefined =>
    'candidate' in cycle && cycle.candidate.checkpoint === checkpoint ? cycle.candidate : undefined;

  switch (event.type) {
    case 'batch_sealed': {
      const follows = event.parent === liveOf(state) && event.arrived_from >= state.sealedUntil;
      if (cycle.phase !== 'collecting' || !follows) return state;
      return {
        ...state,
        batches: state.batches + 1,
        sealedUntil: event.arrived_until,
        cycle: { phase: 'training', batch: event },
      };
    }
    case 'training_failed':
      return answers(event.batch_id) ? { ...collecting, failure: event } : state;
    case 'checkpoint_published':
      return answers(event.batch_id) && event.parent === liveOf(state)
        ? { ...state, failure: null, cycle: { phase: 'evaluating', candidate: event } }
        : state;
    case 'checkpoint_evaluated': {
      const candidate = candidateNamed(event.checkpoint);
      return candidate && cycle.phase === 'evaluating'
        ? { ...state, cycle: { phase: 'evaluated', candidate, evaluation: event } }
        : state;
    }
    case 'canary_started':
      return withCanary(state, event);
    case 'checkpoint_promoted': {
      const candidate = candidateNamed(event.checkpoint);
      return candidate ? { ...collecting, lineage: [...state.lineage, candidate] } : state;
    }
    case 'checkpoint_rejected':
      return candidateNamed(event.checkpoint) ? collecting : state;
    case 'training_halted':
      return { ...state, halt: event };
    case 'operator_requested':
      return event.action === 'resume' ? { ...state, halt: null } : state;
    default:
      return state;
  }
}
