import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { ClickHouseClient } from '@clickhouse/client';
import { hintedRows, type HintedBatch } from '../hints/stored.js';
import { COHORT_EPISODES, type Cohort } from './cohort.js';
import { scalingOf, USER_SCALE } from './user-share.js';

/**
 * One row for each inference that counted in an episode. The baseline is the mean reward of the
 * episode's group, where `peers` holds another of its members. Production mostly samples a prompt
 * once, and then it is `baseline`. An episode's advantages are multiplied by `scale`. All are SQL.
 *
 * A prompt is empty only where the warehouse lacks a parent that the rewarder saw, as when an id
 * is used again after `dedup_horizon`.
 */
export const batchRows = (
  episodes: string,
  baseline: string,
  peers = episodes,
  scale = '1',
): string => `
  SELECT
    conversation_id,
    rewarded.episode_id AS episode_id,
    id AS inference_id,
    served.checkpoint AS checkpoint,
    arrayConcat(prompt_tokens, completion_tokens) AS tokens,
    arrayConcat(arrayMap(_ -> 0, prompt_tokens), arrayMap(_ -> 1, completion_tokens)) AS loss_mask,
    arrayConcat(arrayMap(_ -> 0., prompt_tokens), served.logprobs) AS logprobs,
    ifNull(sampling.temperature, 1) AS temperature,
    reward,
    step_reward,
    scale * (reward - ifNull(group_mean, ${baseline}) + step_reward) AS advantage
  FROM inferences AS served
  JOIN (
    SELECT conversation_id, episode_id, arrayJoin(inference_ids) AS id, reward,
      step_rewards[id] AS step_reward, group_mean, ${scale} AS scale
    FROM (${episodes}) AS episode
    LEFT JOIN (
      SELECT group_id, toNullable(avg(reward)) AS group_mean FROM (${peers})
      WHERE group_id IS NOT NULL GROUP BY group_id HAVING count() > 1
    ) AS grouped USING (group_id)
  ) AS rewarded USING (conversation_id, id)
  WHERE conversation_id IN (SELECT conversation_id FROM (${episodes})) AND notEmpty(prompt_tokens)
  ORDER BY conversation_id, episode_id, inference_id`;

/** Has ClickHouse write a cohort as a batch that is ready to train on. */
export async function writeBatch(
  client: ClickHouseClient,
  cohort: Cohort,
  baseline: number,
  path: string,
  hinted?: HintedBatch,
  maxUserShare?: number,
): Promise<void> {
  const scaling = maxUserShare === undefined ? null : await scalingOf(client, cohort, maxUserShare);
  const scale = scaling ? USER_SCALE : undefined;
  const rows = batchRows(COHORT_EPISODES, '{baseline:Float64}', COHORT_EPISODES, scale);
  const { stream } = await client.exec({
    query: `${hinted ? hintedRows(rows) : rows} FORMAT Parquet`,
    query_params: { ...cohort, baseline: baseline + (scaling?.shift ?? 0), ...hinted, ...scaling },
    clickhouse_settings: {
      output_format_parquet_compression_method: 'snappy',
      // A trainer holds one row group at a time.
      output_format_parquet_row_group_size: '256',
    },
  });
  await pipeline(stream, createWriteStream(path));
}
