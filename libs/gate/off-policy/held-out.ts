import type { ClickHouseClient } from '@clickhouse/client';
import { COHORT_EPISODES, type Cohort } from '../../batches/cohort.js';
import { batchRows } from '../../batches/parquet.js';
import { NO_ATTEMPT } from '../../tasks/rollouts/groups.js';
import type { BatchRow } from '../../training/batch.js';
import { select } from '../../warehouse/select.js';
import type { OffPolicySettings } from '../settings.js';

export type HeldOutRow = BatchRow & { conversation_id: string; episode_id: string; reward: number };

/** By arrival, which no outcome decides. Attempts at training tasks are not held out. */
const FIRST = `SELECT * FROM (${COHORT_EPISODES}) WHERE ${NO_ATTEMPT}
  ORDER BY arrived_at, conversation_id, episode_id LIMIT {count:UInt64}`;

/** How many of a cohort's first episodes fit within the bounds. */
export async function countWithin(
  client: ClickHouseClient,
  cohort: Cohort,
  { max_episodes, max_tokens }: OffPolicySettings,
): Promise<number> {
  const sizes = await select<{ tokens: number }>(
    client,
    `SELECT toFloat64(sum(prompt_length + length(completion_tokens))) AS tokens
     FROM sent_inferences
     JOIN (
       SELECT conversation_id, episode_id AS episode, arrived_at AS began, arrayJoin(inference_ids) AS id
       FROM (${FIRST})
     ) AS counted USING (conversation_id, id)
     WHERE conversation_id IN (SELECT conversation_id FROM (${FIRST}))
     GROUP BY began, conversation_id, episode ORDER BY began, conversation_id, episode`,
    { ...cohort, count: max_episodes },
  );
  let total = 0;
  return sizes.filter(({ tokens }) => (total += tokens) <= max_tokens).length;
}

/** The inferences of a cohort's first `count` episodes. */
export function firstRows(
  client: ClickHouseClient,
  cohort: Cohort,
  count: number,
): Promise<HeldOutRow[]> {
  return select<HeldOutRow>(client, batchRows(FIRST, '0'), { ...cohort, count });
}
