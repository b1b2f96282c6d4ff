import type { ClickHouseClient } from '@clickhouse/client';
import type { Policy } from '../../config/config.js';
import { recentOf, type Release } from '../../release/release.js';
import { select } from '../../warehouse/select.js';

/** The episodes that have arrived since the last batch. */
export interface Counts {
  /** These two are closed, and can go into the next. */
  synthetic: number;
  others: number;
  /** All that are closed and not synthetic, trainable or not. */
  closed: number;
  open: number;
}

export async function countSinceBatch(client: ClickHouseClient, release: Release): Promise<Counts> {
  const [counts] = await select<Counts>(
    client,
    `WITH excluded_reason IS NULL AND checkpoint IN {checkpoints:Array(String)} AS is_trainable
     SELECT countIf(source = 'synthetic' AND is_trainable) AS synthetic,
       countIf(source != 'synthetic' AND is_trainable) AS others,
       countIf(source != 'synthetic') AS closed,
       ifNull((SELECT sum(episodes) FROM ledger WHERE policy = {policy:String} AND status = 'pending'), 0) AS open
     FROM episodes
     WHERE policy = {policy:String} AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})`,
    { policy: release.policy, checkpoints: recentOf(release), since: release.sealedUntil },
  );
  return counts!;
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
  const wanted = Math.min((expected * share) / (1 - share), share * batch.max_episodes + heldOut);
  // Rounding must not ask for a whole group more.
  return Math.ceil(wanted - 1e-9) - synthetic;
}
