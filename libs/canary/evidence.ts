import type { ClickHouseClient } from '@clickhouse/client';
import type { EvaluatedExample } from '../records/types.js';
import { ARMS } from '../release/assignment.js';
import { canaryOf, liveOf, rootOf, type Release } from '../release/release.js';
import { MAX_UNIT_WEIGHT, noUnits, sumsOver, type UnitSums } from '../stats/clustered.js';
import { select } from '../warehouse/select.js';
import { METRIC_NAMES, METRICS, type MetricName } from './metrics.js';

export type ArmName = (typeof ARMS)[number];

export interface ArmEvidence {
  units: number;
  episodes: number;
  sums: Record<MetricName, UnitSums>;
}

export type Evidence = Record<ArmName, ArmEvidence>;

export function emptyArm(): ArmEvidence {
  const sums = Object.fromEntries(METRIC_NAMES.map((name) => [name, noUnits()]));
  return { units: 0, episodes: 0, sums: sums as ArmEvidence['sums'] };
}

export function noEvidence(): Evidence {
  return { live: emptyArm(), canary: emptyArm(), holdback: emptyArm() };
}

/** Which episodes are compared, and in which arm each stands. */
export interface Sample {
  release: Release;
  since: number;
  /** Every episode that arrived before this has closed. */
  until: number;
  arm: string;
  condition: string;
}

/** A stage's start and an episode's arrival may be read from the clocks of two machines. */
const SKEW_MS = 60_000;

/** A scope's arms are compared afresh whenever the shared checkpoint changes. */
export const rootSince = ({ shared }: Release): number => shared?.liveSince ?? 0;

/**
 * The arms as they stand now. An episode counts only if it was assigned under the current split and
 * served as assigned. Pooling the stages of a ramp would compare one hour's users with another's.
 */
export function concurrentArms(release: Release, until: number): Sample {
  const condition = `ifNull(rollout_id, '') = {rollout_id:String}
    AND checkpoint = {served:Map(String, String)}[assumeNotNull(arm)]`;
  const canary = canaryOf(release);
  const since = canary ? canary.at - SKEW_MS : Math.max(release.liveSince, release.assignedSince);
  return { release, since: Math.max(since, rootSince(release)), until, arm: 'arm', condition };
}

/** All who are not held back, as the arm `live`, beside those who are. Their ratio outlasts canaries. */
export function againstHoldback(release: Release, since: number, until: number): Sample {
  const arm = "if(arm = 'holdback', 'holdback', 'live')";
  const condition = "arm != 'holdback' OR checkpoint = {served:Map(String, String)}['holdback']";
  return {
    release,
    since: Math.max(since, release.assignedSince, rootSince(release)),
    until,
    arm,
    condition,
  };
}

const IN_SPAN = `policy = {policy:String}
  AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})
  AND arrived_at < fromUnixTimestamp64Milli({until:Int64})`;

/**
 * First rewards alone: a later revision may count signals that newer episodes have yet to get. The
 * table that is ordered by arrival has only the newest, so a revised episode's first is looked up.
 */
const episodesOf = ({ condition }: Sample): string => `
  FROM (
    SELECT * FROM rewards_by_arrival WHERE ${IN_SPAN}
    UNION ALL
    SELECT * FROM episode_rewards WHERE ${IN_SPAN} AND (conversation_id, episode_id) IN (
      SELECT conversation_id, episode_id FROM raw_rewards_by_arrival WHERE ${IN_SPAN} AND revision > 0
    )
  )
  WHERE revision = 0 AND source = 'live' AND arm IN {arms:Array(String)} AND (${condition})
    AND NOT arrayExists(
      (first, last) -> toUnixTimestamp64Milli(arrived_at) BETWEEN first AND last - 1,
      {excluded_from:Array(Int64)}, {excluded_until:Array(Int64)})`;

function parametersOf({ release, since, until }: Sample): Record<string, unknown> {
  const { policy, excluded } = release;
  const canary = canaryOf(release);
  return {
    policy,
    since,
    until,
    arms: ARMS,
    rollout_id: canary?.rollout_id ?? '',
    served: {
      live: liveOf(release),
      holdback: rootOf(release),
      ...(canary && { canary: canary.checkpoint }),
    },
    excluded_from: excluded.map(({ arrived_from }) => arrived_from),
    excluded_until: excluded.map(({ arrived_until }) => arrived_until),
  };
}

/** The warehouse reduces any number of units to a few sums for each arm. */
export async function gatherEvidence(client: ClickHouseClient, sample: Sample): Promise<Evidence> {
  const byUser = sample.release.assignment.unit === 'user';
  const unit = byUser ? 'ifNull(user_id, conversation_id)' : 'conversation_id';
  const ofUnit = METRIC_NAMES.map((name, at) => {
    const { sql } = METRICS[name];
    return `least(count(${sql}), ${MAX_UNIT_WEIGHT}) AS w${at}, ifNull(avg(${sql}), 0) AS m${at}`;
  });
  const ofArm = METRIC_NAMES.map((_, at) => {
    const sums = Object.entries(sumsOver(`w${at}`, `m${at}`));
    return `map(${sums.map(([name, sql]) => `'${name}', toFloat64(${sql})`).join(', ')})`;
  });
  const rows = await select<{ side: ArmName; units: number; episodes: number; sums: UnitSums[] }>(
    client,
    `SELECT side, count() AS units, sum(own) AS episodes, [${ofArm.join(', ')}] AS sums
     FROM (
       SELECT ${sample.arm} AS side, count() AS own, ${ofUnit.join(', ')} ${episodesOf(sample)}
       GROUP BY side, ${unit}
     )
     GROUP BY side`,
    parametersOf(sample),
  );

  const evidence = noEvidence();
  for (const { side, sums, ...counts } of rows) {
    Object.assign(evidence[side], counts);
    for (const [at, name] of METRIC_NAMES.entries()) evidence[side].sums[name] = sums[at]!;
  }
  return evidence;
}

const EXAMPLES = 5;

/** An arm's episodes that went furthest in a metric's change, the best paid of them first. */
export function findExamples(
  client: ClickHouseClient,
  sample: Sample,
  side: ArmName,
  { metric, change }: { metric: string; change: number },
): Promise<EvaluatedExample[]> {
  const { sql } = METRICS[metric as MetricName];
  return select(
    client,
    `SELECT conversation_id, episode_id ${episodesOf(sample)}
       AND ${sample.arm} = {side:String} AND (${sql}) IS NOT NULL
     ORDER BY (${sql}) ${change > 0 ? 'DESC' : 'ASC'}, reward DESC, conversation_id, episode_id
     LIMIT ${EXAMPLES}`,
    { ...parametersOf(sample), side },
  );
}
