import type { ClickHouseClient } from '@clickhouse/client';
import type { Policy } from '../../config/config.js';
import { recentOf, type Release } from '../../release/release.js';
import { select } from '../../warehouse/select.js';

/** The episodes that have arrived for the next batch. */
export interface Counts {
  /** These two are closed, and can go into it. */
  synthetic: number;
  others: number;
  /** All that are closed and not synthetic, trainable or not. */
  closed: number;
  open: number;
}

const SINCE = `FROM episodes
  WHERE policy = {policy:String} AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})`;
const TRAINABLE = 'excluded_reason IS NULL AND checkpoint IN {checkpoints:Array(String)}';

const COUNTS = `
  SELECT countIf(source = 'synthetic' AND ${TRAINABLE}) AS synthetic,
    countIf(source != 'synthetic' AND ${TRAINABLE}) AS others,
    countIf(source != 'synthetic') AS closed,
    ifNull((SELECT sum(episodes) FROM ledger WHERE policy = {policy:String} AND status = 'pending'), 0) AS open
  ${SINCE}`;

const OLDEST_KEPT = `
  SELECT toUnixTimestamp64Milli(arrived_at) AS since ${SINCE} AND source != 'synthetic' AND ${TRAINABLE}
  ORDER BY arrived_at DESC LIMIT 1 OFFSET {skip:UInt64}`;

/** A full batch keeps its newest episodes, so attempts that came before those do not count. */
export async function countForBatch(
  client: ClickHouseClient,
  release: Release,
  { tasks: { share }, batch }: Pick<Policy, 'tasks' | 'batch'>,
): Promise<Counts> {
  const { policy, sealedUntil: since } = release;
  const span = { policy, checkpoints: recentOf(release), since };
  const [all] = await select<Counts>(client, COUNTS, span);
  const room = Math.ceil((1 - share) * batch.max_episodes);
  if (room === 0 || all!.others <= room) return all!;
  const [oldest] = await select<{ since: number }>(client, OLDEST_KEPT, {
    ...span,
    skip: room - 1,
  });
  return (await select<Counts>(client, COUNTS, { ...span, ...oldest }))[0]!;
}

/**
 * How many more attempts the next batch needs. A batch is a span of arrivals, so attempts have to
 * keep pace with the users' episodes as those begin, and not a window later, as they close.
 */
export function shortfallOf(
  { synthetic, others, closed, open }: Counts,
  { tasks: { share, attempts }, batch, gate }: Pick<Policy, 'tasks' | 'batch' | 'gate'>,
): number {
  // A group arrives in one instant, so it is held out whole.
  const heldOut = gate.held_out > 0 ? gate.held_out + attempts : 0;
  if (share === 1) return batch.min_episodes + heldOut - synthetic;
  const expected = closed === 0 ? 0 : others * (1 + open / closed);
  const missing = (expected * share) / (1 - share) - synthetic;
  // Rounding must not ask for a whole group more.
  return Math.ceil(Math.min(missing, share * batch.max_episodes + heldOut) - 1e-9);
}
