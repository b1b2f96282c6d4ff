// Stores what the views would otherwise work out in each query: schemas/clickhouse/0004_settling.sql.
// Each step reads a fingerprint before the rows, so one that a row overtakes merely fails to match.
// That makes it safe to interrupt, and to run in several processes.
import type { ClickHouseClient } from '@clickhouse/client';
import { pause } from '../processes/pause.js';
import { select } from './select.js';
import { VANISHED } from './unsettling.js';
import type { Warehouse } from './warehouse.js';

/** These bound one statement's memory, and the length of its parameters. */
const STEP = { rows: 1_000_000, parts: 4000 };

/** A round scans history's hashes, so the rest that follows it is in proportion to its time. */
const REST = { factor: 50, shortest_ms: 10_000, longest_ms: 120_000 };

const ROW_COUNTS = `SELECT concatWithSeparator(' ',
  (SELECT count() FROM raw_rewards_by_arrival), (SELECT count() FROM raw_event_keys),
  (SELECT count() FROM raw_checkpoint_events)) AS counts`;

/** 64-bit numbers travel as text. */
interface Part {
  size: number;
  fingerprint: string;
}
type Lot = Part & { lot: string };
type Minute = Part & { policy: string; minute: number };

const IN_STEP = '(first_lot = {first:UInt64}, last_lot = {last:UInt64})';

const STORE_LOTS = `
  INSERT INTO settled_lots
  SELECT {kind:String}, lot, fingerprint FROM numbers(1)
  ARRAY JOIN {lots:Array(UInt64)} AS lot, {fingerprints:Array(UInt64)} AS fingerprint`;

/** A minute that holds nothing but repeats is stored too, with no totals. */
const STORE_MINUTES = `
  INSERT INTO settled_minutes
  SELECT {policy:String}, minute, fingerprint, totals
  FROM (
    SELECT toDateTime(second, 'UTC') AS minute, fingerprint FROM numbers(1)
    ARRAY JOIN {minutes:Array(UInt32)} AS second, {fingerprints:Array(UInt64)} AS fingerprint
  ) AS wanted
  LEFT JOIN (
    SELECT minute, groupArray(tuple(* EXCEPT (policy, minute))) AS totals FROM fresh_totals
    WHERE policy = {policy:String}
      AND minute IN (SELECT toDateTime(arrayJoin({minutes:Array(UInt32)}), 'UTC'))
    GROUP BY minute
  ) AS found USING minute`;

/** A round that a deletion overtook may have stored a minute that has no reward left. */
const EMPTY_MINUTES = `
  INSERT INTO settled_minutes (policy, minute)
  SELECT policy, minute FROM settled_minutes FINAL WHERE fingerprint != 0 AND ${VANISHED}`;

export async function keepSettling(warehouse: Warehouse, signal: AbortSignal): Promise<void> {
  let settled = '';
  await pause(REST.shortest_ms, signal);
  while (!signal.aborted) {
    const began = performance.now();
    const client = await warehouse.client();
    const { counts } = (await select<{ counts: string }>(client, ROW_COUNTS))[0]!;
    if (counts !== settled) await settle(client, signal);
    settled = counts;
    const earned = REST.factor * (performance.now() - began);
    await pause(Math.min(Math.max(earned, REST.shortest_ms), REST.longest_ms), signal);
  }
}

export async function settle(client: ClickHouseClient, signal?: AbortSignal): Promise<void> {
  const run = (query: string, query_params: Record<string, unknown>): Promise<unknown> =>
    client.command({ query, query_params });
  const read = <Row>(query: string): Promise<Row[]> => select<Row>(client, query);

  for (const kind of ['reward', 'inference']) {
    const unsettled = await read<Lot>(`
      SELECT toString(found.lot) AS lot, size, toString(fingerprint) AS fingerprint
      FROM unsettled_${kind}_lots AS found ORDER BY found.lot`);
    for (const step of stepsOf(unsettled, signal)) {
      const lots = {
        kind,
        first: step[0]!.lot,
        last: step.at(-1)!.lot,
        lots: numbers(step.map(({ lot }) => lot)),
        fingerprints: numbers(step.map(({ fingerprint }) => fingerprint)),
      };
      if (kind === 'reward') {
        await run(`INSERT INTO settled_repeats SELECT * FROM fresh_repeats${IN_STEP}`, lots);
        await run(STORE_LOTS, lots);
      } else {
        await run(
          `${STORE_LOTS} WHERE lot NOT IN (SELECT lot FROM open_inferences${IN_STEP})`,
          lots,
        );
      }
    }
  }

  if (signal?.aborted) return;
  await run(EMPTY_MINUTES, {});
  const unsettled = await read<Minute>(`
    SELECT policy, toUInt32(minute) AS minute, size, toString(fingerprint) AS fingerprint
    FROM unsettled_minutes ORDER BY policy, minute`);
  for (const policy of new Set(unsettled.map((minute) => minute.policy))) {
    const own = unsettled.filter((minute) => minute.policy === policy);
    for (const step of stepsOf(own, signal)) {
      await run(STORE_MINUTES, {
        policy,
        minutes: step.map(({ minute }) => minute),
        fingerprints: numbers(step.map(({ fingerprint }) => fingerprint)),
      });
    }
  }
}

/** The client would quote each of an array of strings. */
const numbers = (texts: string[]): string => `[${texts.join(',')}]`;

function* stepsOf<P extends Part>(parts: P[], signal?: AbortSignal): Generator<P[]> {
  let [first, rows] = [0, 0];
  for (let end = 1; end <= parts.length && !signal?.aborted; end++) {
    rows += parts[end - 1]!.size;
    if (rows < STEP.rows && end - first < STEP.parts && end < parts.length) continue;
    yield parts.slice(first, end);
    [first, rows] = [end, 0];
  }
}
