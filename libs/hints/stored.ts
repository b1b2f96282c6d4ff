// A batch's hints are written to the warehouse first, which then joins them to the batch's rows.
import type { ClickHouseClient } from '@clickhouse/client';
import type { Cohort } from '../batches/cohort.js';
import type { Episode } from './courses.js';
import type { Insertion } from './placing.js';
import type { Hint } from './rules.js';

/** More would bury the prompt. */
const MOST_HINTS = 4;

/** All that the teacher is told about one inference. */
export interface InferenceHint {
  inference_id: string;
  text: string;
  sources: Hint['source'][];
  signal_ids: string[];
}

export type Targeted = InferenceHint & Pick<Episode, 'conversation_id' | 'episode_id'>;
export type Placed = Targeted & Insertion;

/** The parameters of `hintedRows`, beside a `Cohort`. */
export interface HintedBatch {
  batch_id: string;
  every_inference: boolean;
}

/** Joins the hints of each inference, a line for each. One that repeats another counts once. */
export function byInference(episode: Episode, hints: readonly Hint[]): Targeted[] {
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
      signal_ids: kept.flatMap(({ signal_id }) => signal_id ?? []),
    };
  });
}

export async function record(
  client: ClickHouseClient,
  { policy, batch_id, arrived_until }: Cohort & { batch_id: string },
  hints: Placed[],
): Promise<void> {
  const values = hints.map((hint) => ({ policy, batch_id, arrived_until, ...hint }));
  await client.insert({ table: 'raw_hints', format: 'JSONEachRow', values });
}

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
