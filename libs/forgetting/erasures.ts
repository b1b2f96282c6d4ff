// How far the warehouse has come with each forgetting, and the wait of whatever learns from it.
import type { ClickHouseClient } from '@clickhouse/client';
import type { Log } from '../log/log.js';
import { pause } from '../processes/pause.js';
import { select } from '../warehouse/select.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { tombstonesOf, type Forgetting } from './tombstones.js';

const POLL_MS = 500;

type Request = Pick<Forgetting, 'subject' | 'requested_at'>;

export interface Erasure {
  done: boolean;
  /** Why the last try did not finish. Empty if none failed. */
  failure: string;
}

const keyOf = ({ subject, requested_at }: Request): string => `${subject}/${requested_at}`;

export async function readErasures(
  client: ClickHouseClient,
): Promise<(request: Request) => Erasure> {
  const rows = await select<Request & Erasure>(
    client,
    `SELECT subject, toUnixTimestamp64Milli(requested_at) AS requested_at, done, failure
     FROM erasures FINAL`,
  );
  const byKey = new Map<string, Erasure>(rows.map((row) => [keyOf(row), row]));
  return (request) => byKey.get(keyOf(request)) ?? { done: false, failure: '' };
}

export async function noteErasure(
  client: ClickHouseClient,
  requests: Request[],
  { done, failure }: Erasure,
): Promise<void> {
  await client.command({
    query: `INSERT INTO erasures (subject, requested_at, done, failure)
      SELECT subject, fromUnixTimestamp64Milli(time), {done:Bool}, {failure:String} FROM numbers(1)
      ARRAY JOIN {subjects:Array(String)} AS subject, {times:Array(Int64)} AS time`,
    query_params: {
      subjects: requests.map(({ subject }) => subject),
      times: requests.map(({ requested_at }) => requested_at),
      done,
      failure,
    },
  });
}

/** Has every forgetting looked over again, for rows that the warehouse lacked at the time. */
export async function reopenErasures(client: ClickHouseClient): Promise<void> {
  await client.command({
    query: `INSERT INTO erasures (subject, requested_at, done, failure)
      SELECT subject, requested_at, false, '' FROM erasures FINAL WHERE done`,
  });
}

/** Those that are not done, oldest first. With none on the log, the warehouse is asked nothing. */
export async function pendingForgettings(log: Log, warehouse: Warehouse): Promise<Forgetting[]> {
  const tombstones = tombstonesOf(log);
  await tombstones.catchUp();
  if (tombstones.count === 0) return [];
  const erasureOf = await readErasures(await warehouse.client());
  return tombstones.forgettings.filter((one) => !erasureOf(one).done);
}

/**
 * Waits until the warehouse holds nothing that was forgotten. What is then made from its rows may be
 * stored only if the function that this gives still answers true.
 */
export async function afterErasures(
  log: Log,
  warehouse: Warehouse,
  signal: AbortSignal,
): Promise<() => Promise<boolean>> {
  const tombstones = tombstonesOf(log);
  for (;;) {
    await tombstones.catchUp();
    const { count } = tombstones;
    if ((await pendingForgettings(log, warehouse)).length === 0) {
      return () => tombstones.catchUp().then(() => tombstones.count === count);
    }
    await pause(POLL_MS, signal);
    signal.throwIfAborted();
  }
}
