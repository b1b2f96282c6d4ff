import type { Forgetting } from '../forgetting/tombstones.js';
import type { BatchIndex } from '../release/batch-index.js';
import type { Stray } from './strays.js';

/** The uris of the batches that held forgotten episodes. */
export function forgottenUris(forgettings: Forgetting[], batches: BatchIndex): string[] {
  return forgettings
    .flatMap((forgetting) => forgetting.batches)
    .flatMap(({ policy, batch_id }) => batches.batch(policy, batch_id)?.sealed.uri ?? []);
}

/**
 * The uris of the strays that can no longer be named, and are past `retentionMs`. A stray batch may
 * hold anybody's episodes, so one goes at any age once somebody has been forgotten.
 */
export function expiredStrays(
  strays: Stray[],
  batches: BatchIndex,
  { retentionMs, hasForgotten }: { retentionMs: number; hasForgotten: boolean },
  now: number,
): string[] {
  return strays.flatMap(({ uri, policy, batch_id, isBatch }) => {
    const batch = batches.batch(policy, batch_id);
    if (!batch || !(isBatch || batch.answer)) return [];
    return (isBatch && hasForgotten) || now - batch.sealed.arrived_until > retentionMs ? uri : [];
  });
}
