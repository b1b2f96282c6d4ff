import type { ClickHouseClient } from '@clickhouse/client';
import { capOf } from '../stats/cap.js';
import { sum } from '../stats/sum.js';
import { select } from '../warehouse/select.js';
import { COHORT_EPISODES, type Cohort } from './cohort.js';

/** The parameters of `USER_SCALE`, and what the scaling adds to the cohort's mean reward. */
export interface Scaling {
  users: string[];
  scales: number[];
  shift: number;
}

/** SQL for what an episode's advantage is multiplied by. */
export const USER_SCALE = `if(
  source = 'synthetic', 1,
  transform(ifNull(user_id, ''), {users:Array(String)}, {scales:Array(Float64)}, toFloat64(1))
)`;

interface Usage {
  user: string;
  tokens: number;
  episodes: number;
  rewards: number;
}

/**
 * Holds each user to `share` of a cohort's generated tokens, since each token adds to the loss. Null
 * if nobody is past it. Episodes that name no user count toward the whole, and are never scaled.
 */
export async function scalingOf(
  client: ClickHouseClient,
  cohort: Cohort,
  share: number,
): Promise<Scaling | null> {
  const all = await select<Usage>(
    client,
    `SELECT ifNull(user_id, '') AS user, sum(completion_length) AS tokens, count() AS episodes,
            sum(reward) AS rewards
     FROM (${COHORT_EPISODES}) WHERE source != 'synthetic' GROUP BY user`,
    { ...cohort },
  );
  const named = all.filter(({ user }) => user !== '');
  const unnamed = all.find(({ user }) => user === '')?.tokens;
  const cap = capOf(
    named.map(({ tokens }) => tokens),
    share,
    unnamed,
  );
  const scales = new Map(
    named.filter(({ tokens }) => tokens > cap).map(({ user, tokens }) => [user, cap / tokens]),
  );
  if (scales.size === 0) return null;
  // Otherwise that user would still set the bar for everybody else.
  const meanWith = (scaleOf: (user: string) => number): number =>
    sum(all.map(({ user, rewards }) => scaleOf(user) * rewards)) /
    sum(all.map(({ user, episodes }) => scaleOf(user) * episodes));
  const shift = meanWith((user) => scales.get(user) ?? 1) - meanWith(() => 1);
  return { users: [...scales.keys()], scales: [...scales.values()], shift };
}
