import { reopenErasures } from '../forgetting/erasures.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import type { Log } from '../log/log.js';
import { ALL_TOPICS } from '../log/topics.js';
import type { Topic } from '../records/codec.js';
import { PendingRows } from './pending-rows.js';
import type { Warehouse } from './warehouse.js';

/**
 * Copies all that the log still holds, but for what was forgotten, into the warehouse again, and says
 * how many entries it read. It deletes nothing and moves no offset: rows that are there already count
 * once, and rows older than the log stay. So it is safe to interrupt, to repeat, and to run beside
 * the pipeline.
 */
export async function rebuild(
  log: Log,
  warehouse: Warehouse,
  onProgress: (topic: Topic, copied: number) => void,
): Promise<number> {
  const tombstones = tombstonesOf(log);
  await tombstones.catchUp();
  let copied = 0;
  for (const topic of ALL_TOPICS) {
    for (const { partition, start, end } of await log.extents(topic)) {
      const rows = new PendingRows(topic, tombstones);
      for (let offset = start; offset < end;) {
        const entries = await log.read(topic, partition, offset);
        rows.add(entries);
        // What cannot be read became a dead letter when it was first met.
        await rows.flush(warehouse);
        offset = (entries.at(-1)?.offset ?? end) + 1;
        onProgress(topic, (copied += entries.length));
      }
    }
  }
  await reopenErasures(await warehouse.client());
  return copied;
}
