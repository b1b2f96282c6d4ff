import type { ClickHouseClient } from '@clickhouse/client';
import { placedObservations } from '../history/belonging.js';
import { CUT } from '../importers/clip.js';
import { TASTE } from '../taste/names.js';
import { select } from '../warehouse/select.js';
import type { Course, Happening } from './rules.js';

export interface Episode {
  conversation_id: string;
  episode_id: string;
  inference_ids: string[];
}

/** So many episodes' ids fit in one query's parameters, however long and escaped they are. */
export const PAGE = 100;

/** A text may have megabytes, so only this many characters of each end leave the warehouse. */
const END = 2000;
/** A list cannot be cut before it is parsed, so a longer one counts as none. */
const LONGEST_LIST_BYTES = 65_536;

const CONVERSATIONS = 'conversation_id IN {conversations:Array(String)}';

/** A reward model's scores are left out: they did not happen, and would crowd a critic's evidence. */
const HAPPENINGS = `
  SELECT conversation_id, belongs_to, id, type, private, refers_to, outcome, value, text, valid_tools,
    leftUTF8(observed.name, ${END}) AS name
  FROM (${placedObservations(CONVERSATIONS)}) AS observed
  LEFT JOIN (
    SELECT conversation_id, id,
      if(
        lengthUTF8(JSONExtractString(body, if(type = 'tool_call', 'detail', 'text')) AS whole) > ${2 * END},
        concat(leftUTF8(whole, ${END}), {cut:String}, rightUTF8(whole, ${END})),
        whole
      ) AS text,
      if(
        length(JSONExtractString(body, 'attributes', 'valid_tools') AS list) > ${LONGEST_LIST_BYTES}, '', list
      ) AS valid_tools
    FROM signal_bodies WHERE ${CONVERSATIONS} AND type IN ('tool_call', 'follow_up', 'feedback')
      AND (type != 'tool_call' OR JSONExtractString(body, 'status') != 'ok')
  ) AS bodies USING (conversation_id, id)
  WHERE belongs_to IN {episodes:Array(String)}
    AND (type IN ('inference', 'follow_up', 'feedback') OR type = 'tool_call' AND outcome != 'ok')
    AND NOT (type = 'feedback' AND ifNull(observed.name, '') = '${TASTE}')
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
    cut: CUT,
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
