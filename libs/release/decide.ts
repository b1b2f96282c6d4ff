import type {
  BatchSealed,
  CanaryStarted,
  CheckpointEvaluated,
  CoverageChanged,
  LineageStarted,
  OperatorRequested,
} from '../records/types.js';
import {
  holdOf,
  isCleared,
  isTrained,
  liveCheckpointOf,
  liveOf,
  lostOriginOf,
  namesOf,
  positionOf,
  recentOf,
  rootOf,
  trialOf,
  type Release,
  type ReleaseEvent,
} from './release.js';

type Derived = 'type' | 'policy' | 'batch_id' | 'checkpoints' | `parent${string}`;
type Stage = Omit<CanaryStarted, 'type' | 'policy' | 'checkpoint' | 'incumbent' | 'rollout_id'>;

export interface RollBack {
  type: 'roll_back';
  checkpoint: string;
  reason: string;
  at: number;
  /** Given when the reward is at fault, so that more training would only repeat the harm. */
  halt?: Pick<CheckpointEvaluated, 'examples'>;
}

export type ReleaseCommand =
  | { type: 'seal'; batch: Omit<BatchSealed, Derived> }
  | { type: 'time_out'; now: number }
  | { type: 'start_stage'; stage: Stage }
  | { type: 'ask'; reason: string }
  | ({ type: 'promote'; reason: string; at: number } & Release['assignment'])
  | { type: 'reject'; reason: string }
  | { type: 'abandon'; reason: string }
  | RollBack
  | { type: 'refuse'; request: OperatorRequested; reason: string }
  | { type: 'hold'; change: Omit<CoverageChanged, 'type' | 'policy'> }
  | { type: 'start_lineage'; base: Omit<LineageStarted, 'type' | 'policy'> };

/** A command that the state does not allow gives no events. Those of one command land together. */
export function decide(state: Release, command: ReleaseCommand): ReleaseEvent[] {
  const { policy, cycle, halt } = state;
  const trial = trialOf(state);
  const subject = trial && { policy, checkpoint: trial.candidate.checkpoint };
  const cleared = trial && isCleared(trial) ? subject : null;

  switch (command.type) {
    case 'seal':
      return seal(state, command.batch);
    case 'time_out': {
      if (cycle.phase !== 'training' || command.now < cycle.batch.deadline) return [];
      const { trainer, deadline } = cycle.batch;
      const remedy = halt
        ? 'training is halted'
        : 'check that one is running, or raise trainer_timeout';
      const time = new Date(deadline).toISOString();
      return abandon(state, `no ${trainer} trainer answered by ${time}; ${remedy}`);
    }
    case 'start_stage': {
      if (!cleared || holdOf(state)) return [];
      const { stage } = command;
      const names = {
        incumbent: liveOf(state),
        rollout_id: `${cleared.checkpoint}/${stage.stage}`,
      };
      return [{ type: 'canary_started', ...cleared, ...names, ...stage }];
    }
    case 'ask':
      return cleared ? [{ ...command, ...cleared, type: 'approval_requested' }] : [];
    case 'promote':
      if (!cleared || halt || state.shared?.halt || state.alarm) return [];
      return [{ ...command, ...cleared, type: 'checkpoint_promoted' }];
    case 'reject':
      return subject ? [{ ...command, ...subject, type: 'checkpoint_rejected' }] : [];
    case 'abandon':
      return abandon(state, command.reason);
    case 'roll_back':
      return rollBack(state, command);
    case 'refuse': {
      const { request, reason } = command;
      const { action, checkpoint } = request;
      return [{ type: 'request_refused', policy, action, checkpoint: checkpoint ?? '', reason }];
    }
    case 'hold':
      return state.outage ? [] : [{ type: 'coverage_changed', policy, ...command.change }];
    case 'start_lineage':
      if (command.base.base_revision === state.base) return [];
      return [
        ...(state.base === null ? [] : abandon(state, 'the base model changed')),
        { type: 'lineage_started', policy, ...command.base },
      ];
  }
}

/** What is due in a scope once the shared checkpoint that it learned from has been rolled back. */
export function disown(state: Release, at: number): ReleaseCommand | null {
  const origin = lostOriginOf(state);
  if (!origin) return null;
  const reason = `it starts from ${origin}, which was rolled back`;
  const [first] = state.lineage;
  return first
    ? { type: 'roll_back', checkpoint: first.checkpoint, reason, at }
    : { type: 'abandon', reason };
}

/** In `train` mode a candidate stands until the next batch takes its place. */
function seal(state: Release, batch: Omit<BatchSealed, Derived>): ReleaseEvent[] {
  const { policy, cycle } = state;
  const parent = liveCheckpointOf(state);
  const isFree = cycle.phase === 'collecting' || cycle.phase === 'evaluated';
  if (!isFree || holdOf(state) || (parent && !isTrained(parent))) return [];
  const { batch_id } = namesOf(policy, state.batches + 1);
  return [
    ...abandon(state, `not promoted before ${batch_id} was sealed`),
    {
      ...batch,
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

function rollBack(state: Release, { checkpoint, reason, at, halt }: RollBack): ReleaseEvent[] {
  const { policy, lineage } = state;
  const trial = trialOf(state, checkpoint);
  const position = trial ? lineage.length : positionOf(state, checkpoint);
  if (position < 0) return [];
  if (trial && !trial.canary) return abandon(state, reason);

  const restored = lineage[position - 1]?.checkpoint ?? rootOf(state);
  const dropped = lineage.slice(position + 1).map((descendant) => descendant.checkpoint);
  const events = trial ? [] : abandon(state, `${checkpoint} was rolled back`);
  events.push({
    type: 'checkpoint_rolled_back',
    policy,
    checkpoint,
    restored,
    dropped,
    at,
    reason,
  });
  if (halt) events.push({ type: 'training_halted', policy, checkpoint, reason, ...halt });
  return events;
}

/** Ends the batch or the candidate that is under way. */
function abandon({ policy, cycle }: Release, reason: string): ReleaseEvent[] {
  if (cycle.phase === 'collecting') return [];
  return cycle.phase === 'training'
    ? [{ type: 'training_failed', policy, batch_id: cycle.batch.batch_id, reason }]
    : [{ type: 'checkpoint_rejected', policy, checkpoint: cycle.candidate.checkpoint, reason }];
}
