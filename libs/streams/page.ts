import { recordWithin } from '../access/scope.js';
import type { Entry, Extent, Log } from '../log/log.js';
import { readOrDeadLetter } from '../log/topics.js';
import { pause } from '../processes/pause.js';
import { decode } from '../records/codec.js';
import type { Topics } from '../records/types.js';
import { checkCursor, cursorAt, parseCursor, type Cursor, type Stream } from './cursor.js';
import { orOutage } from './outage.js';
import type { StreamQuery } from './query.js';

export interface Page<R> {
  items: { partition: number; offset: number; record: R }[];
  /** Stands after the items, and after whatever the filter passed over. */
  cursor: Cursor;
  /** False once every partition has been read to its end. */
  more: boolean;
}

export type StreamLog = Pick<Log, 'read' | 'extents'>;

/** A filter that matches little must not make one request read a whole log. */
const MAX_SCANNED = 50_000;
const LOG_TIMEOUT_MS = 10_000;
/** A waiting reader looks again, ever less often, so that it holds no connection to the log. */
const FIRST_POLL_MS = 10;
const LONGEST_POLL_MS = 150;

/** The records after the query's cursor. It waits only while there is nothing left to read. */
export async function readPage<S extends Stream>(
  log: StreamLog,
  stream: S,
  query: StreamQuery,
  signal: AbortSignal,
  hides?: (record: Topics[S]) => boolean,
): Promise<Page<Topics[S]>> {
  const deadline = performance.now() + query.wait;
  const measure = (): Promise<Extent[]> => fromLog(() => log.extents(stream, true));
  const given = query.cursor ? parseCursor(stream, query.cursor) : undefined;
  let extents = await measure();
  const cursor = given ?? cursorAt(stream, query.from, extents);
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
    checkCursor(cursor, extents);
    const before = structuredClone(cursor);
    const page = await fill(log, stream, cursor, extents, query, hides);
    const leftMs = deadline - performance.now();
    const isDone = page.items.length > 0 || page.more || leftMs <= 0 || signal.aborted;
    if (!isDone) await pause(Math.min(pollMs, leftMs), signal);
    // A read passes over deleted entries in silence, and retention may have run just before it.
    extents = await measure();
    checkCursor(before, extents);
    if (isDone) return page;
  }
}

/** The first `count` items of a page, with a cursor from which the others come again. */
export function shorten<R>(page: Page<R>, count: number): Page<R> {
  if (count >= page.items.length) return page;
  const cursor = structuredClone(page.cursor);
  for (const { partition, offset } of page.items.slice(count).reverse()) {
    cursor.next[partition] = cursor.drained[partition] = offset;
  }
  cursor.turn = (page.items[0]!.partition + 1) % cursor.next.length;
  return { items: page.items.slice(0, count), cursor, more: true };
}

/** Advances `cursor`. The partitions take turns, across pages too, so that none is starved. */
async function fill<S extends Stream>(
  log: StreamLog,
  stream: S,
  cursor: Cursor,
  extents: Extent[],
  { limit, policy, scope }: StreamQuery,
  hides?: (record: Topics[S]) => boolean,
): Promise<Page<Topics[S]>> {
  const { next, drained } = cursor;
  const items: Page<Topics[S]>['items'] = [];
  const unread = extents.filter(({ partition, end }) => next[partition]! < end);
  const ends = new Map(unread.map(({ partition, end }) => [partition, end]));
  const settled = new Map(unread.map(({ partition, end, stable = end }) => [partition, stable]));
  for (let scanned = 0; ends.size > 0 && items.length < limit && scanned < MAX_SCANNED;) {
    const partition = cursor.turn % next.length;
    cursor.turn = (partition + 1) % next.length;
    const end = ends.get(partition);
    if (end === undefined) continue;
    const entries = await fromLog(() => log.read(stream, partition, next[partition]!));
    for (const entry of entries) {
      if (items.length === limit) break;
      const record = recordOf(stream, entry, scope);
      if (record && (policy === undefined || record.policy === policy) && !hides?.(record)) {
        items.push({ partition, offset: entry.offset, record });
      }
      next[partition] = entry.offset + 1;
    }
    scanned += entries.length;
    // `next` stays: the rest may be an open transaction, whose records are still to come.
    if (entries.length === 0) drained[partition] = settled.get(partition)!;
    if (entries.length === 0 || next[partition]! >= end) ends.delete(partition);
  }
  return { items, cursor, more: ends.size > 0 };
}

/** What is unreadable is left out: the warehouse reports it as a dead letter. A tombstone is no event. */
function recordOf<S extends Stream>(stream: S, entry: Entry, scope?: string): Topics[S] | null {
  const record = readOrDeadLetter(stream, entry, (bytes) => decode(stream, bytes));
  if (record.type === 'dead_letter' || record.type === 'tombstone') return null;
  return recordWithin(scope, record);
}

function fromLog<T>(call: () => Promise<T>): Promise<T> {
  return orOutage('the log cannot be read', LOG_TIMEOUT_MS, call);
}
