import type {
  BatchSealed,
  CheckpointPublished,
  ModelProposed,
  TrainingFailed,
} from '../records/types.js';
import { configuredOf, isScopePolicy } from '../scopes/names.js';
import type { ReleaseEvent } from './release.js';

export type Answer = CheckpointPublished | TrainingFailed;

export interface IndexedBatch {
  sealed: BatchSealed;
  answer?: Answer;
}

/** Every batch, answer and proposal, which a release forgets as it moves on. */
export class BatchIndex {
  private readonly batches = new Map<string, IndexedBatch>();
  private readonly checkpoints = new Map<string, CheckpointPublished>();
  private readonly proposals = new Map<string, ModelProposed>();

  /** Takes only the events that moved their release, so a batch has one answer. */
  add(event: ReleaseEvent): void {
    if (event.type === 'model_proposed' && !this.proposal(event.policy, event.checkpoint)) {
      this.proposals.set(`${event.policy}/${event.checkpoint}`, event);
    }
    if (!('batch_id' in event)) return;
    const key = `${event.policy}/${event.batch_id}`;
    if (event.type === 'batch_sealed') this.batches.set(key, { sealed: event });
    else this.batches.get(key)!.answer = event;
    if (event.type === 'checkpoint_published') {
      this.checkpoints.set(`${event.policy}/${event.checkpoint}`, event);
    }
  }

  batch(policy: string, batch_id: string): IndexedBatch | undefined {
    return this.batches.get(`${policy}/${batch_id}`);
  }

  all(): IndexedBatch[] {
    return [...this.batches.values()];
  }

  proposal(policy: string, checkpoint: string): ModelProposed | undefined {
    return this.proposals.get(`${policy}/${checkpoint}`);
  }

  published(): CheckpointPublished[] {
    return [...this.checkpoints.values()];
  }

  /** A scope's policy has the shared checkpoints too, from which its batches start. */
  checkpoint(policy: string, checkpoint: string): CheckpointPublished | undefined {
    const owner = isScopePolicy(checkpoint) ? policy : configuredOf(policy);
    return this.checkpoints.get(`${owner}/${checkpoint}`);
  }
}
