import type { ClickHouseClient } from '@clickhouse/client';
import { placedObservations } from '../history/belonging.js';
import { select } from '../warehouse/select.js';
import type { Course, Happening } from './rules.js';

export interface Episode {
  conversation_id: string;
  episode_id: string;
  inference_ids: string[];
}

const CONVERSATIONS = 'conversation_id IN {conversations:Array(String)}';

const HAPPENINGS = `
  SELECT conversation_id, belongs_to, id, type, private, refers_to, name, outcome, value, text, valid_tools
  FROM (${placedObservations(CONVERSATIONS)}) AS observed
  LEFT JOIN (
    SELECT conversation_id, id,
      JSONExtractString(body, if(type = 'tool_call', 'detail', 'text')) AS text,
      JSONExtractString(body, 'attributes', 'valid_tools') AS valid_tools
    FROM signal_bodies WHERE ${CONVERSATIONS} AND type IN ('tool_call', 'follow_up', 'feedback')
      AND (type != 'tool_call' OR JSONExtractString(body, 'status') != 'ok')
  ) AS bodies USING (conversation_id, id)
  WHERE belongs_to IN {episodes:Array(String)}
    AND (type IN ('inference', 'follow_up', 'feedback') OR type = 'tool_call' AND outcome != 'ok')
  ORDER BY at, log_offset`;

export const keyOf = (...ids: string[]): string => JSON.stringify(ids);

/** What happened in each episode. Late signals are there too: a hint changes no reward. */
export async function withCourses<Given extends Episode>(
  client: ClickHouseClient,
  episodes: readonly Given[],
): Promise<(Given & Course)[]> {
  type Row = Happening & { conversation_id: string; belongs_to: string };
  const rows = await select<Row>(client, HAPPENINGS, {
    conversations: episodes.map(({ conversation_id }) => conversation_id),
    episodes: episodes.map(({ episode_id }) => episode_id),
  });
  const courses = new Map(
    episodes.map((episode) => [
      keyOf(episode.conversation_id, episode.episode_id),
      { ...episode, events: [] as Happening[] },
    ]),
  );
  for (const row of rows) courses.get(keyOf(row.conversation_id, row.belongs_to))?.events.push(row);
  return [...courses.values()];
}
