import type { CheckpointPublished } from '../records/types.js';

/**
 * An adapter's name on the model servers. vLLM keeps its prefix cache by that name, so one that
 * came back with other weights would answer from the old ones. A checkpoint's own name comes back
 * in every data folder, which is why the start of its hash follows it.
 */
export function adapterName({
  checkpoint,
  content_hash,
}: Pick<CheckpointPublished, 'checkpoint' | 'content_hash'>): string {
  return `${checkpoint}.${content_hash.slice(0, 16)}`;
}
