import { getHeapStatistics } from 'node:v8';
import type { Tombstones } from '../forgetting/tombstones.js';
import type { Claim } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import { pause } from '../processes/pause.js';
import type { Topic } from '../records/codec.js';
import { PendingRows } from './pending-rows.js';
import type { Warehouse } from './warehouse.js';

const POLL_MS = 60_000;

/**
 * An insert costs 8 ms of CPU or more however few its rows, and makes a part that has to be merged. So
 * the next one waits: the longer, the more rows there were, unless it is full before that.
 */
const lingerMsAfter = (rows: number): number => (rows === 0 ? 0 : Math.min(400 + rows, 1000));

/**
 * A backlog is held a few inserts at a time, which must fit in what is left of a heap once intake
 * is refused. Only a heap under 2 GB lowers this.
 */
export const FULL_BYTES = Math.min(32 * 2 ** 20, getHeapStatistics().heap_size_limit / 64);
const FULL_ROWS = 50_000;

/** Meanwhile entries are read this often, so that no turn of the event loop has many to decode. */
const GATHER_MS = 50;

/** Copies one partition into ClickHouse. An offset is committed only after its rows are durable. */
export async function copyPartition(
  topic: Topic,
  claim: Claim,
  warehouse: Warehouse,
  tombstones: Tombstones,
): Promise<void> {
  const rows = new PendingRows(topic, tombstones);
  let due = 0;
  while (!claim.signal.aborted) {
    await gather(claim, rows, due);
    const offset = rows.end;
    if (offset === undefined) continue;
    due = performance.now() + lingerMsAfter(rows.count);
    // In a backlog, the next rows are read while ClickHouse stores these.
    const isBehind = isFull(rows);
    const [unreadable] = await Promise.all([
      rows.flush(warehouse),
      isBehind && gather(claim, rows, 0, 0),
    ]);
    await claim.commit(
      { offset },
      unreadable.map((letter) => toMessage(letter)),
    );
  }
}

const isFull = ({ count, bytes }: PendingRows): boolean =>
  count >= FULL_ROWS || bytes >= FULL_BYTES;

/** Adds entries until there are enough or the time is up. It waits `waitMs` for the very first. */
async function gather(
  claim: Claim,
  rows: PendingRows,
  due: number,
  waitMs = POLL_MS,
): Promise<void> {
  while (!isFull(rows) && !claim.signal.aborted) {
    const bytesBefore = rows.bytes;
    rows.add(await claim.poll(rows.end === undefined ? waitMs : 0));
    if (rows.count === 0 || isFull(rows)) return;
    // A large read is a backlog, which has more to give at once.
    const isBehind = rows.bytes - bytesBefore > 2 ** 20;
    const leftMs = due - performance.now();
    if (!isBehind && leftMs <= 0) return;
    await pause(isBehind ? 0 : Math.min(GATHER_MS, leftMs), claim.signal);
  }
}
