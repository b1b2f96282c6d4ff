import { z } from 'zod';
import { Closure } from '../batches/closure.js';
import { time } from '../history/requests.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { CanaryStarted, Comparison } from '../records/types.js';
import { canaryOf, liveOf, type Release } from '../release/release.js';
import type { ReleaseSettings } from '../release/settings.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { compareArms } from './compare.js';
import { againstHoldback, concurrentArms, gatherEvidence } from './evidence.js';
import { judgeCanary } from './judge.js';
import { findMismatch } from './sample-ratio.js';

export const reportRequest = z.strictObject({
  since: time.optional(),
  interval: z.enum(['sequential', 'fixed']).default('sequential'),
});

/** The answer to `GET /v1/policies/{name}/report`. */
export interface Report {
  policy: string;
  live: string;
  unit: CanaryStarted['unit'];
  /** It covers the episodes that arrived before this, all of which have closed. */
  until: number;
  canary:
    | (Pick<CanaryStarted, 'checkpoint' | 'stage' | 'stages' | 'share' | 'deadline'> & {
        /** What it would be decided on, or what it still lacks. */
        standing: string;
        comparisons: Comparison[];
      })
    | null;
  /** The total gain: everyone else, against those who are held back on the base model. */
  holdback: {
    share: number;
    since: number;
    /** Why the arms cannot be trusted, if they cannot. */
    mismatch: string | null;
    comparisons: Comparison[];
  } | null;
}

/** What the evaluator sees, worked out afresh. */
export async function report(
  release: Release,
  settings: ReleaseSettings,
  { log, warehouse }: { log: Log; warehouse: Warehouse },
  { since = release.liveSince, interval }: z.output<typeof reportRequest>,
): Promise<Report> {
  const { policy, assignment, lineage } = release;
  const until = await new Closure(log).closedUntil(policy);
  await awaitConsumers(() => offsetsOf(log, WAREHOUSE));
  const client = await warehouse.client();
  const isOneLook = interval === 'fixed';
  const { unit, holdback } = assignment;
  const result: Report = {
    policy,
    live: liveOf(release),
    unit,
    until,
    canary: null,
    holdback: null,
  };

  const canary = canaryOf(release);
  const sample = againstHoldback(release, since, until);
  const [evidence, arms] = await Promise.all([
    canary && gatherEvidence(client, concurrentArms(release, until)),
    holdback > 0 && lineage.length > 0 ? gatherEvidence(client, sample) : null,
  ]);
  if (canary && evidence) {
    const look = { release, settings, evidence, until, now: log.now(), isOneLook };
    const { reason: standing, comparisons } = judgeCanary(look, canary);
    const { checkpoint, stage, stages, share, deadline } = canary;
    result.canary = { checkpoint, stage, stages, share, deadline, standing, comparisons };
  }
  if (arms) {
    const rules = { settings, stages: 1, isPromoted: true, isOneLook };
    const comparisons = compareArms(arms.live, arms.holdback, 'holdback', rules);
    const mismatch = findMismatch(arms, assignment);
    result.holdback = { share: holdback, since: sample.since, mismatch, comparisons };
  }
  return result;
}
