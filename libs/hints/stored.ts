// A batch's hints go through the log to the warehouse, which then joins them to the batch's rows.
// They share `placements`: a topic of their own would need new rights of every Kafka deployment.
import type { Log } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import type { Hint } from '../records/types.js';
import type { Episode } from './courses.js';
import type { Advice } from './rules.js';

/** More would bury the prompt. */
const MOST_HINTS = 4;
/** An agent in a loop may repeat one error without end. */
const MOST_SIGNALS = 32;

/** All that the teacher is told about one inference. */
export interface InferenceHint {
  inference_id: string;
  text: string;
  sources: Advice['source'][];
  signal_ids: string[];
}

export type Targeted = InferenceHint & Pick<Episode, 'conversation_id' | 'episode_id'>;

/** The parameters of `hintedRows`, beside a `Cohort`. */
export interface HintedBatch {
  batch_id: string;
  every_inference: boolean;
}

/** Joins the hints of each inference, a line for each. One that repeats another counts once. */
export function byInference(episode: Episode, hints: readonly Advice[]): Targeted[] {
  const { conversation_id, episode_id, inference_ids } = episode;
  return inference_ids.flatMap((inference_id) => {
    const own = hints.filter((hint) => hint.inference_id === inference_id);
    const lines = [...new Set(own.map(({ text }) => text))].slice(-MOST_HINTS);
    const kept = own.filter(({ text }) => lines.includes(text));
    if (kept.length === 0) return [];
    return {
      conversation_id,
      episode_id,
      inference_id,
      text: lines.join('\n'),
      sources: [...new Set(kept.map(({ source }) => source))],
      signal_ids: kept.flatMap(({ signal_id }) => signal_id ?? []).slice(-MOST_SIGNALS),
    };
  });
}

export const appendHints = (log: Log, hints: Hint[]): Promise<void> =>
  log.append(hints.map((hint) => toMessage(hint)));

/** The query of a batch's rows, with `hint` and `hinted_prompt`. */
export const hintedRows = (rows: string): string => `
  WITH arraySlice(tokens, 1, indexOf(loss_mask, 1) - 1) AS prompt
  SELECT
    rows.*,
    hinted.text AS hint,
    if(
      hint != '' OR {every_inference:Bool},
      arrayConcat(arraySlice(prompt, 1, position), hint_tokens, arraySlice(prompt, position + 1)),
      []
    ) AS hinted_prompt
  FROM (${rows}) AS rows
  LEFT JOIN (
    SELECT conversation_id, inference_id, text, position, tokens AS hint_tokens FROM raw_hints FINAL
    WHERE policy = {policy:String} AND batch_id = {batch_id:String}
      AND arrived_until = fromUnixTimestamp64Milli({arrived_until:Int64})
  ) AS hinted USING (conversation_id, inference_id)
  ORDER BY conversation_id, episode_id, inference_id`;
