import type { Client } from '../client/client.js';
import type { Reward } from '../records/types.js';
import { literal } from '../warehouse/literal.js';
import type { Tailed } from './lines.js';

export interface Wanted {
  policy?: string;
  /** Checkpoint events, as well as rewards. */
  checkpoints?: boolean;
}

/** The newest records, oldest first, as the streams give them. A stream cannot be read backwards. */
export async function latest(
  client: Client,
  { policy, checkpoints }: Wanted,
  count: number,
): Promise<{ at: number; record: Tailed }[]> {
  const ofPolicy = policy === undefined ? 'true' : `policy = ${literal(policy)}`;
  const rewards = await client.rows<Reward>(`
    SELECT 'reward' AS type, * REPLACE (
      toUnixTimestamp64Milli(started_at) AS started_at,
      toUnixTimestamp64Milli(arrived_at) AS arrived_at,
      toUnixTimestamp64Milli(closed_at) AS closed_at
    )
    FROM episode_rewards WHERE revision = 0 AND ${ofPolicy}
    ORDER BY closed_at DESC, conversation_id DESC, episode_id DESC LIMIT ${count}`);
  const events = checkpoints
    ? await client.rows<{ time: number; body: string }>(`
        SELECT toUnixTimestamp64Milli(at) AS time, body FROM checkpoint_events WHERE ${ofPolicy}
        ORDER BY at DESC, position DESC LIMIT ${count}`)
    : [];
  return [
    ...events.map(({ time, body }) => ({ at: time, record: JSON.parse(body) as Tailed })),
    ...rewards.map((record) => ({ at: record.closed_at, record })),
  ]
    .sort((a, b) => b.at - a.at)
    .slice(0, count)
    .reverse();
}
