import type { BatchSealed, CheckpointPublished } from '../records/types.js';
import { liveOf, namesOf, recentOf, type Release, type ReleaseEvent } from './release.js';

export type Mode = 'observe' | 'train' | 'release';

type Derived = 'type' | 'policy' | 'batch_id' | 'checkpoints' | `parent${string}`;

export type ReleaseCommand =
  | { type: 'seal'; batch: Omit<BatchSealed, Derived> }
  | { type: 'time_out'; now: number }
  | { type: 'promote' }
  | { type: 'reject'; reason: string };

export type Step =
  | { type: 'wait' }
  | { type: 'collect' }
  | { type: 'time_out'; now: number }
  | { type: 'load'; candidate: CheckpointPublished }
  | { type: 'reject'; reason: string };

const NOT_AN_ADAPTER = 'it is a full model, and only a LoRA adapter can be loaded into the server';

/** What the controller has to attempt next. In `train` mode a good candidate is left standing. */
export function nextStep({ cycle, halt }: Release, mode: Mode, now: number): Step {
  if (mode === 'observe') return { type: 'wait' };
  if (cycle.phase === 'training' && now >= cycle.batch.deadline) return { type: 'time_out', now };
  if (halt) return { type: 'wait' };
  if (cycle.phase === 'collecting') return { type: 'collect' };
  if (cycle.phase !== 'evaluated') return { type: 'wait' };
  const { candidate, evaluation } = cycle;
  if (evaluation.verdict !== 'pass') return { type: 'reject', reason: evaluation.reason };
  if (mode === 'train') return { type: 'collect' };
  return candidate.kind === 'full'
    ? { type: 'reject', reason: NOT_AN_ADAPTER }
    : { type: 'load', candidate };
}

/** A command that the state does not allow gives no events. */
export function decide(state: Release, command: ReleaseCommand): ReleaseEvent[] {
  const { policy, cycle, halt } = state;
  switch (command.type) {
    case 'seal': {
      if (halt || cycle.phase === 'training' || cycle.phase === 'evaluating') return [];
      const parent = state.lineage.at(-1);
      const { batch_id } = namesOf(policy, state.batches + 1);
      return [
        ...decide(state, { type: 'reject', reason: `not promoted before ${batch_id} was sealed` }),
        {
          ...command.batch,
          type: 'batch_sealed',
          policy,
          batch_id,
          parent: liveOf(state),
          parent_uri: parent?.uri ?? null,
          parent_content_hash: parent?.content_hash ?? null,
          checkpoints: recentOf(state),
        },
      ];
    }
    case 'time_out': {
      if (cycle.phase !== 'training' || command.now < cycle.batch.deadline) return [];
      const { batch_id, trainer, deadline } = cycle.batch;
      const remedy = halt
        ? 'training is halted'
        : 'check that one is running, or raise trainer_timeout';
      const reason = `no ${trainer} trainer answered by ${new Date(deadline).toISOString()}; ${remedy}`;
      return [{ type: 'training_failed', policy, batch_id, reason }];
    }
    case 'promote': {
      if (halt || cycle.phase !== 'evaluated' || cycle.evaluation.verdict !== 'pass') return [];
      const { checkpoint, reason } = cycle.evaluation;
      return [{ type: 'checkpoint_promoted', policy, checkpoint, reason }];
    }
    case 'reject': {
      if (!('candidate' in cycle)) return [];
      const { checkpoint } = cycle.candidate;
      return [{ type: 'checkpoint_rejected', policy, checkpoint, reason: command.reason }];
    }
  }
}
