// The console's statements, as text for `/sql`. Its other tables are `report` and `explain`.
import type { Standing } from '../history/fate.js';
import { literal } from '../warehouse/literal.js';

export const LEDGER = 'SELECT * FROM ledger ORDER BY ALL';

/** Each mean has its standard error beside it. */
export const CHECKPOINT_METRICS =
  'SELECT * FROM checkpoint_metrics ORDER BY policy, first_arrived_at, checkpoint';

/** The bodies hold each checkpoint's parent, its diagnostics and its verdicts. */
export const checkpointEvents = (policy: string): string =>
  `SELECT * FROM checkpoint_events WHERE policy = ${literal(policy)} ORDER BY position`;

export interface Listing {
  policy?: string;
  checkpoint?: string;
  user_id?: string;
  status?: Exclude<Standing['status'], 'pending'>;
  order?: keyof typeof ORDERS;
}

export const PAGE_EPISODES = 50;

/** How episodes are sorted, and how groups of them are by their foremost. */
const ORDERS = {
  newest: { episodes: 'arrived_at DESC', totals: 'minute DESC' },
  best: { episodes: 'reward DESC, arrived_at DESC', totals: 'best_reward DESC, minute DESC' },
  worst: { episodes: 'reward, arrived_at DESC', totals: 'worst_reward, minute DESC' },
};

/**
 * The first page of closed episodes. It lies within the minutes of as many foremost groups in
 * `minute_totals`, so only those are read. Totals know no users, whom an index finds instead.
 */
export function listEpisodes({ order = 'newest', ...filters }: Listing): string {
  const conditions = Object.entries(filters).map(([name, value]) => `${name} = ${literal(value)}`);
  const matches = conditions.join(' AND ') || 'true';
  // A busy minute can fill the page of the newest by itself.
  const needed =
    order === 'newest'
      ? `QUALIFY sum(episodes) OVER (ORDER BY minute DESC) - sum(episodes) OVER (PARTITION BY minute) < ${PAGE_EPISODES}`
      : '';
  const inForemost = `(policy, toStartOfMinute(arrived_at)) IN (
    SELECT policy, minute FROM (
      SELECT policy, minute, episodes FROM minute_totals WHERE ${matches}
      ORDER BY ${ORDERS[order].totals} LIMIT ${PAGE_EPISODES} WITH TIES
    ) ${needed}
  )`;
  const ofUser = (user: string): string => `(policy, arrived_at) IN (
    SELECT policy, arrived_at FROM raw_rewards_by_arrival WHERE user_id = ${literal(user)}
  )`;
  return `
    SELECT conversation_id, episode_id, policy, checkpoint, user_id, arrived_at, reward, status, excluded_reason
    FROM episodes WHERE ${matches} AND ${filters.user_id === undefined ? inForemost : ofUser(filters.user_id)}
    ORDER BY ${ORDERS[order].episodes}, conversation_id, episode_id LIMIT ${PAGE_EPISODES}`;
}
