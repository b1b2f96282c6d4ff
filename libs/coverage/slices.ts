import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';
import type { WatchedSignal } from './signals.js';
import type { Cell, Slice } from './window.js';

/** These bound a check's work, whatever the traffic. */
export const SLICING = { slices: 128, fewest_episodes: 4, cells: 128, past_episodes: 20_000 };

export interface Scope {
  policy: string;
  unit: 'user' | 'conversation';
  /** Episodes from `past` up to `since` are read to show what is usual. */
  past: number;
  since: number;
  until: number;
}

/** Episodes that say nothing of what clients report as things stand. */
const LEFT_OUT = `source IN ('import', 'synthetic') OR in_excluded_period
  OR ifNull(excluded_reason, '') IN ('upstream_error', 'cancelled')`;

const IN_SCOPE = `policy = {policy:String}
  AND arrived_at >= fromUnixTimestamp64Milli({past:Int64})
  AND arrived_at < fromUnixTimestamp64Milli({until:Int64})`;

/** A slice has an equal part of the episodes. Of a crowded one it gives a sample of the units. */
const query = (signals: WatchedSignal[]): string => `
  SELECT signal, min(first) AS arrived_from, max(last) + 1 AS arrived_until,
    arrayMap(cell -> [cell.1, cell.3, cell.4], sample) AS counts,
    arrayMap(cell -> cell.2, groupArraySorted(${SLICING.cells})((unit, checkpoint, episodes, covered)) AS sample) AS checkpoints
  FROM (
    SELECT signal, is_past, slice, unit, checkpoint, min(time) AS first, max(time) AS last,
      toUInt32(count()) AS episodes, toUInt32(countIf(present)) AS covered
    FROM (
      SELECT *, intDiv(
        rank() OVER (PARTITION BY signal, is_past ORDER BY time) - 1,
        greatest(${SLICING.fewest_episodes}, intDiv(count() OVER (PARTITION BY signal, is_past) - 1, ${SLICING.slices}) + 1)
      ) AS slice
      FROM (
        SELECT watched.1 AS signal, watched.3 AS present, checkpoint,
          toUnixTimestamp64Milli(arrived_at) AS time, time < {since:Int64} AS is_past,
          xxHash32(if({unit:String} = 'user', ifNull(user_id, conversation_id), conversation_id)) AS unit
        FROM episodes
        ARRAY JOIN [${signals.map(({ expected, present }, at) => `(${at}, toBool(${expected}), toBool(${present}))`).join(', ')}] AS watched
        WHERE ${IN_SCOPE} AND watched.2 AND NOT (${LEFT_OUT})
        QUALIFY NOT is_past
          OR rank() OVER (PARTITION BY signal, is_past ORDER BY time DESC) <= ${SLICING.past_episodes}
      )
    )
    GROUP BY signal, is_past, slice, unit, checkpoint
  )
  GROUP BY signal, is_past, slice
  QUALIFY sum(sum(covered)) OVER (PARTITION BY signal) > 0
  ORDER BY arrived_from`;

interface Row extends Omit<Slice, 'cells'> {
  signal: number;
  counts: [unit: number, episodes: number, covered: number][];
  checkpoints: string[];
}

/**
 * How far back to read, so that the work does not grow with history. It looks further each time,
 * until every signal that is expected now has all the past episodes that would be used.
 */
async function pastNeeded(
  client: ClickHouseClient,
  signals: WatchedSignal[],
  scope: Scope,
): Promise<number> {
  const hasEnough = signals.map(
    ({ expected }) => `(countIf((${expected}) AND NOT is_past) = 0
      OR countIf((${expected}) AND is_past) >= ${SLICING.past_episodes})`,
  );
  for (let skip = 2 * SLICING.past_episodes; ; skip *= 8) {
    const [start] = await select<{ past: number }>(
      client,
      `SELECT toUnixTimestamp64Milli(arrived_at) AS past FROM raw_rewards_by_arrival WHERE ${IN_SCOPE}
       ORDER BY arrived_at DESC LIMIT 1 OFFSET {skip:UInt64}`,
      { ...scope, until: scope.since, skip },
    );
    if (!start) return scope.past;
    const [span] = await select<{ is_enough: number }>(
      client,
      `WITH toUnixTimestamp64Milli(arrived_at) < {since:Int64} AS is_past
       SELECT ${hasEnough.join(' AND ')} AS is_enough FROM episodes
       WHERE ${IN_SCOPE} AND NOT (${LEFT_OUT})`,
      { ...scope, ...start },
    );
    if (span!.is_enough) return start.past;
  }
}

/** For each signal, its slices in order of arrival. One that never came has none. */
export async function readSlices(
  client: ClickHouseClient,
  signals: WatchedSignal[],
  scope: Scope,
): Promise<Slice[][]> {
  const past = await pastNeeded(client, signals, scope);
  const rows = await select<Row>(client, query(signals), { ...scope, past });
  const toSlice = ({ arrived_from, arrived_until, counts, checkpoints }: Row): Slice => ({
    arrived_from,
    arrived_until,
    cells: counts.map(([unit, episodes, covered], at): Cell => ({
      unit,
      checkpoint: checkpoints[at]!,
      episodes,
      covered,
    })),
  });
  return signals.map((_, at) => rows.filter(({ signal }) => signal === at).map(toSlice));
}
