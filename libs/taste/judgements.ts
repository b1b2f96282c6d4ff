import { randomUUID } from 'node:crypto';
import type { ClickHouseClient } from '@clickhouse/client';
import type { EventInput } from '../events/input.js';
import { select } from '../warehouse/select.js';
import type { EpisodeId, Judgement } from './labels.js';
import { PREFERRED } from './names.js';
import { pairKey } from './questions.js';

/** The event that says so. Its id is new each time, or a change of mind would pass for a resend. */
export function preference(winner: EpisodeId, loser: EpisodeId, user_id?: string): EventInput {
  return {
    type: 'feedback',
    id: `preferred-${randomUUID()}`,
    conversation_id: winner.conversation_id,
    episode_id: winner.episode_id,
    ...(user_id !== undefined && { user_id }),
    name: PREFERRED,
    value: 1,
    attributes: { over_conversation_id: loser.conversation_id, over_episode_id: loser.episode_id },
  };
}

const MOST_JUDGEMENTS = 20_000;

/** The query of the newest that arrived from `since`, in any policy. They come long after the close. */
export const JUDGEMENTS = `
  SELECT
    conversation_id, assumeNotNull(episode_id) AS winner, user_id,
    toUnixTimestamp64Milli(log_time) AS time,
    JSONExtractString(body, 'attributes', 'over_episode_id') AS loser,
    coalesce(nullIf(JSONExtractString(body, 'attributes', 'over_conversation_id'), ''), conversation_id)
      AS loser_conversation
  FROM raw_signals FINAL
  WHERE (conversation_id, id) IN (
    SELECT conversation_id, id FROM raw_observations
    WHERE log_time >= fromUnixTimestamp64Milli({since:Int64})
      AND name = '${PREFERRED}' AND type = 'feedback' AND value > 0 AND NOT private
  ) AND log_time >= fromUnixTimestamp64Milli({since:Int64}) AND episode_id IS NOT NULL AND loser != ''
  ORDER BY log_time DESC, log_offset DESC LIMIT ${MOST_JUDGEMENTS}`;

type Row = Record<'conversation_id' | 'winner' | 'loser' | 'loser_conversation', string> &
  Pick<Judgement, 'user_id' | 'time'>;

/** Each user's last word on each pair. */
export async function readJudgements(
  client: ClickHouseClient,
  since: number,
): Promise<Judgement[]> {
  const latest = new Map<string, Judgement>();
  for (const row of (await select<Row>(client, JUDGEMENTS, { since })).reverse()) {
    const { conversation_id, user_id, time } = row;
    const winner = { conversation_id, episode_id: row.winner };
    const loser = { conversation_id: row.loser_conversation, episode_id: row.loser };
    latest.set(JSON.stringify([pairKey(winner, loser), user_id]), { winner, loser, user_id, time });
  }
  return [...latest.values()];
}
