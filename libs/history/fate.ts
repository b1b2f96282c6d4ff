import { describeTriggers } from '../batches/trigger.js';
import type { Policy } from '../config/config.js';
import { EXCLUSIONS } from './exclusions.js';

export interface Standing {
  status: 'pending' | 'ready' | 'trained' | 'excluded';
  excluded_reason: string | null;
}

export interface Batch {
  batch_id: string;
  sealed_at: string;
  episodes: number;
  mean_reward: number;
  /** The one that was trained from it, and all that has happened to that since. */
  checkpoint: string | null;
  checkpoint_events: { at: string; type: string; reason: string }[];
}

export type Training = Pick<Policy, 'mode' | 'batch' | 'hints'>;

export function describeFate(
  { status, excluded_reason }: Standing,
  batch: Batch | null,
  training: Training | undefined,
): string {
  if (status === 'pending') {
    return 'It is still open, and gets its reward on `close` or when its window ends.';
  }
  if (excluded_reason !== null) {
    const cause = EXCLUSIONS.get(excluded_reason);
    return `It is excluded from training (${excluded_reason})${cause ? `: ${cause}` : ''}.`;
  }
  if (batch?.checkpoint) {
    return `It went into the batch ${batch.batch_id}, which trained the checkpoint ${batch.checkpoint}.`;
  }
  if (batch) return `It went into the batch ${batch.batch_id}, which waits for its trainer.`;
  if (!training) {
    return 'It is in no batch: none has been sealed since it arrived. That takes a running pipeline that trains the policy.';
  }
  if (training.mode === 'observe') {
    return 'It is in no batch: this pipeline only observes the policy.';
  }
  return (
    `It is in no batch yet. The next is sealed at ${describeTriggers(training.batch)}, once no ` +
    'earlier episode is open, the last cycle has ended, and nothing holds the policy.'
  );
}
