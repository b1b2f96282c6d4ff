import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';
import type { Size } from './trigger.js';

/** A policy's trainable episodes that arrived in a span of time and that given checkpoints served. */
export interface Cohort {
  policy: string;
  checkpoints: string[];
  arrived_from: number;
  arrived_until: number;
}

const SINCE_ITS_START = 'log_time >= fromUnixTimestamp64Milli({arrived_from:Int64})';

/** A reward is given once, so it cannot say that a late event was private or held a secret. */
const CONFIDENTIAL_TOO_LATE = `
  SELECT conversation_id, ifNull(episode_id, '') FROM raw_placements
  WHERE outcome = 'late' AND ${SINCE_ITS_START} AND (conversation_id, id) IN (
    SELECT conversation_id, id FROM raw_observations
    WHERE (private OR secret OR untrainable IN ('private', 'secret')) AND ${SINCE_ITS_START})`;

/** The query of a cohort's episodes. It takes a `Cohort` as its parameters. */
export const COHORT_EPISODES = `
  SELECT * FROM episodes
  WHERE policy = {policy:String}
    AND checkpoint IN {checkpoints:Array(String)}
    AND excluded_reason IS NULL
    AND (conversation_id, episode_id) NOT IN (${CONFIDENTIAL_TOO_LATE})
    AND arrived_at >= fromUnixTimestamp64Milli({arrived_from:Int64})
    AND arrived_at < fromUnixTimestamp64Milli({arrived_until:Int64})`;

export interface CohortSummary extends Size {
  mean_reward: number;
  reward_version: string;
  synthetic: number;
  /** Null if all are synthetic. */
  mean_of_others: number | null;
}

export async function summariseCohort(
  client: ClickHouseClient,
  cohort: Cohort,
): Promise<CohortSummary> {
  const [summary] = await select<CohortSummary>(
    client,
    `SELECT count() AS episodes, sum(completion_length) AS tokens, avg(reward) AS mean_reward,
            toUnixTimestamp64Milli(min(arrived_at)) AS first_arrival,
            countIf(source = 'synthetic') AS synthetic,
            avgOrNullIf(reward, source != 'synthetic') AS mean_of_others,
            argMax(cohort.reward_version, arrived_at) AS reward_version
     FROM (${COHORT_EPISODES}) AS cohort`,
    { ...cohort },
  );
  return summary!;
}

/** Narrows a cohort to its newest `count` episodes, and any that arrived in the same instant. */
export async function keepNewest(
  client: ClickHouseClient,
  cohort: Cohort,
  count: number,
): Promise<Cohort> {
  const [oldestKept] = await select<{ time: number }>(
    client,
    `SELECT toUnixTimestamp64Milli(arrived_at) AS time FROM (${COHORT_EPISODES})
     ORDER BY arrived_at DESC LIMIT 1 OFFSET {skip:UInt64}`,
    { ...cohort, skip: count - 1 },
  );
  return { ...cohort, arrived_from: oldestKept?.time ?? cohort.arrived_from };
}

/** Ends a cohort before its newest `count` episodes, which are then the next batch's first. */
export async function leaveNewest(
  client: ClickHouseClient,
  cohort: Cohort,
  count: number,
): Promise<Cohort> {
  if (count === 0) return cohort;
  const { arrived_from } = await keepNewest(client, cohort, count);
  return { ...cohort, arrived_until: arrived_from };
}
