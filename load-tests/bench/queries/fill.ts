import type { ClickHouseClient } from '@clickhouse/client';
import { insertObservations, insertRewards, type History, type Range } from './traffic.js';

const INSERT_EPISODES = 250_000;
const TWO_DAYS_MS = 2 * 86_400_000;

/** The rewards of a range's newest episodes are left for the next range. */
export const OPEN_EPISODES = 1000;

export async function append(
  client: ClickHouseClient,
  history: History,
  { first, end }: Range,
): Promise<void> {
  for (let from = first; from < end; from += INSERT_EPISODES) {
    const seen = { first: from, end: Math.min(from + INSERT_EPISODES, end) };
    const closed = { first: Math.max(0, from - OPEN_EPISODES), end: seen.end - OPEN_EPISODES };
    await Promise.all([
      client.command({ query: insertObservations(history, seen) }),
      client.command({ query: insertRewards(history, closed) }),
    ]);
  }
}

/** What the views must hide: retried inserts, episodes resent past the horizon, and old revisions. */
export async function disturb(client: ClickHouseClient, history: History): Promise<void> {
  const part = (from: number, until: number, where = 'true'): Range => ({
    first: Math.round(from * history.episodes),
    end: Math.round(until * history.episodes),
    where,
  });
  const retried = [part(0.3, 0.301), part(0.95, 0.951)];
  const resent = part(0.6, 0.8, 'n % 200 = 0');
  const later = { delay: TWO_DAYS_MS, shift: history.episodes };
  const statements = [
    ...retried.flatMap((range) => [
      insertObservations(history, range),
      insertRewards(history, range),
    ]),
    insertObservations(history, resent, later),
    insertRewards(history, resent, later),
    insertRewards(history, part(0.8, 0.9, 'n % 3 = 0'), { delay: 3 * TWO_DAYS_MS, revision: 1 }),
    insertRewards(history, part(0.88, 0.9, 'n % 6 = 0'), { delay: 4 * TWO_DAYS_MS, revision: 2 }),
  ];
  for (const query of statements) await client.command({ query });
}
