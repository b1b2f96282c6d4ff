import type { BatchSealed, CheckpointPublished, TrainingFailed } from '../records/types.js';
import type { ReleaseEvent } from './release.js';

export type Answer = CheckpointPublished | TrainingFailed;

export interface IndexedBatch {
  sealed: BatchSealed;
  answer?: Answer;
}

/** Every batch and its answer, which a release forgets as it moves on. */
export class BatchIndex {
  private readonly batches = new Map<string, IndexedBatch>();
  private readonly checkpoints = new Map<string, CheckpointPublished>();

  /** Takes only the events that moved their release, so a batch has one answer. */
  add(event: ReleaseEvent): void {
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

  published(): CheckpointPublished[] {
    return [...this.checkpoints.values()];
  }

  checkpoint(policy: string, checkpoint: string): CheckpointPublished | undefined {
    return this.checkpoints.get(`${policy}/${checkpoint}`);
  }
}
