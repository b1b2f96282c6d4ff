import type { Client } from '../client/client.js';
import { conversationsIn, judged, selected } from './selection.js';
import type { Key, Selection, Span } from './selection.js';
import type { Tally } from './tally.js';

export interface PageLimits {
  /** Episodes that one query lists. */
  episodes: number;
  /** What one query fetches, unless a single episode is larger. */
  bytes: number;
}

/** Far inside what `/sql` allows a query. */
export const PAGE_LIMITS: PageLimits = { episodes: 20_000, bytes: 32 * 1024 ** 2 };

/** One export's way through the warehouse. */
export interface Reading {
  client: Client;
  selection: Selection;
  limits: PageLimits;
  tally: Tally;
  /** Called before each query, with the episodes that it covers. It throws to stop the export. */
  advance(episodes: number): void;
}

export interface Page extends Span {
  /** How many of its episodes are not left out. */
  episodes: number;
}

/** Only `retention.text` leaves such an episode with none. */
const HAD_TOKENS = `(listed.excluded_reason IS NULL
  OR listed.excluded_reason IN ('other_checkpoint', 'surplus', 'training_failed'))`;

interface Listed extends Key {
  left_out: string | null;
  bytes: number;
}

/**
 * Cuts the selection into spans of bounded size, and tallies the episodes that it leaves out.
 * `size` is an inference's bytes in the result, as SQL over `sent_inferences`.
 */
export async function* pages(reading: Reading, size: string): AsyncGenerator<Page> {
  const { limits, tally } = reading;
  let after: Key | undefined;
  for (let listed; (listed = await list(reading, after, size)).length > 0;) {
    let [start, episodes, bytes] = [0, 0, 0];
    for (const [index, episode] of listed.entries()) {
      if (episode.left_out !== null) tally.leaveOut(episode.left_out);
      else episodes++;
      bytes += episode.bytes;
      if (bytes + (listed[index + 1]?.bytes ?? Infinity) <= limits.bytes) continue;
      reading.advance(index + 1 - start);
      if (episodes > 0) yield { after, last: episode, episodes };
      [after, start, episodes, bytes] = [episode, index + 1, 0, 0];
    }
  }
}

async function list(reading: Reading, after: Key | undefined, size: string): Promise<Listed[]> {
  const { client, selection, limits } = reading;
  const [last] = await client.rows<Key>(`
    SELECT * FROM (
      SELECT conversation_id, episode_id FROM (${selected(selection, { after })})
      ORDER BY ALL LIMIT ${limits.episodes}
    ) ORDER BY ALL DESC LIMIT 1`);
  if (!last) return [];
  const episodes = judged(selection, { after, last });
  return client.rows<Listed>(`
    SELECT conversation_id, episode_id,
      coalesce(listed.left_out, multiIf(
        held.inferences = 0, 'no_inferences', ${HAD_TOKENS} AND held.tokens = 0, 'expired', NULL
      )) AS left_out,
      if(listed.left_out IS NULL, held.bytes, 0) AS bytes
    FROM (${episodes}) AS listed
    LEFT JOIN (
      SELECT conversation_id, episode_id, count() AS inferences, sum(${size}) AS bytes,
        sum(length(prompt_tokens) + length(completion_tokens)) AS tokens
      FROM sent_inferences
      WHERE ${conversationsIn({ after, last })} AND (conversation_id, episode_id) IN (
        SELECT conversation_id, episode_id FROM (${selected(selection, { after, last })})
      )
      GROUP BY conversation_id, episode_id
    ) AS held USING (conversation_id, episode_id)
    ORDER BY conversation_id, episode_id`);
}
