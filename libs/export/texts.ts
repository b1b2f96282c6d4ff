import type { Client } from '../client/client.js';
import type { Recorded } from './exchange.js';
import { conversationsIn, kept } from './selection.js';
import type { Key, Selection, Span } from './selection.js';

export interface InferenceTexts extends Key, Recorded {
  policy: string;
  reward_version: string;
  group_id: string | null;
  /** Empty unless an importer made the episode. */
  importer: string;
  reward: number;
}

/** An inference's bytes in the result, with room for its ids and a common tool call. */
export const TEXT_SIZE = `2000 + ifNull(text_prefix_bytes, 0)
  + length(coalesce(prompt_text, prompt_suffix_text, '')) + length(ifNull(completion_text, ''))`;

/** The inferences that counted in a span's episodes, episode by episode and in order. */
export function readTexts(
  client: Client,
  selection: Selection,
  span: Span,
): Promise<InferenceTexts[]> {
  const within = conversationsIn(span);
  const episodes = kept(selection, span);
  const calls = `
    SELECT conversation_id, JSONExtractString(body, 'inference_id') AS id,
      arrayMap(call -> call.2, arraySort(groupArray((log_offset, (
        JSONExtractString(body, 'name'), JSONExtract(body, 'input', 'Nullable(String)')
      ))))) AS calls
    FROM (SELECT conversation_id, body, log_offset FROM raw_signals FINAL WHERE ${within} AND type = 'tool_call')
    GROUP BY conversation_id, id`;

  return client.rows(`
    SELECT conversation_id, episode_id, policy, reward_version, group_id, importer, reward,
      prompt_text, completion_text, finish_reason, calls
    FROM (
      SELECT * FROM (
        SELECT conversation_id, id, prompt_text, completion_text, finish_reason
        FROM inferences WHERE ${within}
      ) AS served
      JOIN (
        SELECT conversation_id, id, position, episode_id, policy, reward_version, group_id,
          attributes['importer'] AS importer, episode.reward + step_rewards[id] AS reward
        FROM (${episodes}) AS episode
        ARRAY JOIN inference_ids AS id, arrayEnumerate(inference_ids) AS position
      ) AS rewarded USING (conversation_id, id)
      LEFT JOIN (${calls}) AS called USING (conversation_id, id)
    ) AS step
    ORDER BY conversation_id, episode_id, position`);
}
