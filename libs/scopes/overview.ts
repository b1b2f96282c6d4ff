import type { ClickHouseClient } from '@clickhouse/client';
import { compareArms } from '../canary/compare.js';
import { againstHoldback, noEvidence } from '../canary/evidence.js';
import { GUARDRAILS } from '../canary/metrics.js';
import type { Policy } from '../config/config.js';
import { standingOf, type Standing } from '../operating/standing.js';
import type { Comparison } from '../records/types.js';
import { liveOf, rootOf, type Cycle, type Release } from '../release/release.js';
import { MAX_UNIT_WEIGHT, UNIT_SUMS, type UnitSums } from '../stats/clustered.js';
import { literal } from '../warehouse/literal.js';
import { select } from '../warehouse/select.js';
import { SLUG_LENGTH, OF_POLICY } from './names.js';

export interface ScopeAdapter extends Standing {
  policy: string;
  /** The log keeps only a hash, so this is null once the warehouse has none of its episodes. */
  scope: string | null;
  founded_at: number;
  live: string;
  /** Its own promoted checkpoints, oldest first. With none, it is served the shared one. */
  lineage: string[];
  phase: Cycle['phase'];
  batches: number;
  /** Closed since it was founded. */
  episodes: number;
  /** Its reward against the shared checkpoint's, since either of the two last changed. */
  gain: Comparison | null;
}

/** The answer to `GET /v1/policies/{name}/scope-adapters`. */
export interface ScopeAdapters {
  policy: string;
  enabled: boolean;
  shared: string;
  scopes: ScopeAdapter[];
}

export interface Founded {
  policy: Policy;
  release: Release;
  /** All its episodes that arrived before this have closed, and are in the warehouse. */
  until: number;
}

/** Two queries, however many scopes there are. */
export async function describeScopes(
  client: ClickHouseClient,
  parent: string,
  founded: Founded[],
  now: number,
): Promise<ScopeAdapter[]> {
  const [counts, arms] = await Promise.all([countAll(client, parent), sumArms(client, founded)]);
  return founded.map(({ policy, release }) => {
    const { name } = policy;
    const { scope = null, episodes = 0 } = counts.find((row) => row.policy === name) ?? {};
    const evidence = noEvidence();
    for (const { policy, side, ...sums } of arms) {
      if (policy === name) evidence[side].sums.reward = sums;
    }
    const rules = { settings: policy, stages: 1, isPromoted: true };
    return {
      policy: name,
      scope,
      founded_at: release.foundedAt!,
      live: liveOf(release),
      lineage: release.lineage.map(({ checkpoint }) => checkpoint),
      phase: release.cycle.phase,
      batches: release.batches,
      episodes,
      gain: compareArms(evidence.live, evidence.holdback, 'holdback', rules)[0] ?? null,
      ...standingOf(release, policy, now),
    };
  });
}

type Count = Pick<ScopeAdapter, 'policy' | 'scope' | 'episodes'>;

/** A scope's name is also among the episodes that it had before it was founded. */
function countAll(client: ClickHouseClient, parent: string): Promise<Count[]> {
  return select(
    client,
    `SELECT concat({policy:String}, '@', left(lower(hex(SHA256(assumeNotNull(scope)))), ${SLUG_LENGTH})) AS policy,
       scope, episodes
     FROM (
       SELECT scope, countIf(policy != {policy:String}) AS episodes FROM rewards_by_arrival
       WHERE ${OF_POLICY} AND scope IS NOT NULL
       GROUP BY scope
     )
     WHERE policy IN (SELECT policy FROM raw_checkpoint_events WHERE type = 'scope_founded')`,
    { policy: parent },
  );
}

type ArmSums = UnitSums & { policy: string; side: 'live' | 'holdback' };

async function sumArms(client: ClickHouseClient, founded: Founded[]): Promise<ArmSums[]> {
  const serving = founded.filter(({ release }) => release.lineage.length > 0);
  if (serving.length === 0) return [];
  const samples = serving.map(({ release, until }) =>
    againstHoldback(release, release.liveSince, until),
  );
  // In the query, since thousands would not fit the address that carries its parameters.
  const rows = samples.map(({ release, since, until }) => {
    const byUser = release.assignment.unit === 'user';
    return `(${literal(release.policy)}, ${literal(rootOf(release))}, ${since}, ${until}, ${byUser})`;
  });
  const { sql } = GUARDRAILS.reward;
  return select(
    client,
    `SELECT policy, side, ${UNIT_SUMS}
     FROM (
       SELECT policy, ${samples[0]!.arm} AS side, least(count(${sql}), ${MAX_UNIT_WEIGHT}) AS weight,
         avg(${sql}) AS m
       FROM (
         SELECT * FROM episodes WHERE policy LIKE '%@%' AND source = 'live' AND NOT in_excluded_period
           AND arrived_at >= fromUnixTimestamp64Milli({earliest:Int64})
       ) AS closed
       JOIN values('policy String, shared String, since Int64, until Int64, by_user Bool', ${rows.join()})
         AS sample USING (policy)
       WHERE toUnixTimestamp64Milli(arrived_at) BETWEEN since AND until - 1
         AND (arm IN ('live', 'canary') OR (arm = 'holdback' AND checkpoint = shared))
       GROUP BY policy, side, if(by_user, ifNull(user_id, conversation_id), conversation_id)
       HAVING weight > 0
     )
     GROUP BY policy, side`,
    { earliest: Math.min(...samples.map(({ since }) => since)) },
  );
}
