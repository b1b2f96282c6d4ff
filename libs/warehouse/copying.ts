import type { Claim } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import { pause } from '../processes/pause.js';
import type { Topic } from '../records/codec.js';
import { PendingRows } from './pending-rows.js';
import type { Warehouse } from './warehouse.js';

const POLL_MS = 60_000;

/**
 * An insert costs about 8 ms of CPU however few its rows, and makes a part that has to be merged. So
 * the next one waits: the longer, the more rows there were, unless it is full before that.
 */
const lingerMsAfter = (rows: number): number => (rows === 0 ? 0 : Math.min(400 + rows, 1000));
const FULL_BYTES = 32 * 2 ** 20;
const FULL_ROWS = 50_000;

/** Meanwhile entries are read this often, so that no turn of the event loop has many to decode. */
const GATHER_MS = 50;

/** Copies one partition into ClickHouse. An offset is committed only after its rows are durable. */
export async function copyPartition(
  topic: Topic,
  claim: Claim,
  warehouse: Warehouse,
): Promise<void> {
  const rows = new PendingRows(topic);
  let due = 0;
  while (!claim.signal.aborted) {
    const offset = await gather(claim, rows, due);
    if (offset === undefined) continue;
    due = performance.now() + lingerMsAfter(rows.count);
    const unreadable = await rows.flush(warehouse);
    await claim.commit(
      { offset },
      unreadable.map((letter) => toMessage(letter)),
    );
  }
}

/** Adds entries until there are enough or the time is up, and gives the offset after them. */
async function gather(claim: Claim, rows: PendingRows, due: number): Promise<number | undefined> {
  let entries = await claim.poll(POLL_MS);
  if (entries.length === 0) return undefined;
  for (let offset = 0; ; entries = await claim.poll(0)) {
    const bytesBefore = rows.bytes;
    rows.add(entries);
    offset = (entries.at(-1)?.offset ?? offset - 1) + 1;
    if (rows.count === 0 || rows.count >= FULL_ROWS || rows.bytes >= FULL_BYTES) return offset;
    // A large read is a backlog, which has more to give at once.
    const isBehind = rows.bytes - bytesBefore > 2 ** 20;
    const leftMs = due - performance.now();
    if (!isBehind && leftMs <= 0) return offset;
    await pause(isBehind ? 0 : Math.min(GATHER_MS, leftMs), claim.signal);
    if (claim.signal.aborted) return offset;
  }
}
