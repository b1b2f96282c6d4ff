import type { ClickHouseClient } from '@clickhouse/client';
import { z } from 'zod';
import { time } from '../history/requests.js';
import type { CheckpointPublished, PeriodExcluded, TrainingFailed } from '../records/types.js';
import type { BatchIndex } from '../release/batch-index.js';
import {
  canaryOf,
  liveOf,
  namesOf,
  overlap,
  positionOf,
  trialOf,
  type Release,
} from '../release/release.js';
import { reason } from '../release/requests.js';
import { select } from '../warehouse/select.js';

/** An exclusion cannot be undone, so a mistyped year would end a policy's training for good. */
const FURTHEST_AHEAD_MS = 24 * 3_600_000;

export const exclusionRequest = z
  .strictObject({
    since: time.describe('Episodes that arrived from this time.'),
    until: time.describe('Episodes that arrived before this time, which is at most a day ahead.'),
    reason,
    dry_run: z.boolean().default(false).describe('Say what it would do, and append nothing.'),
  })
  .refine(({ since, until }) => since < until, { path: ['until'], error: 'must be after since' })
  .refine(({ until }) => until <= Date.now() + FURTHEST_AHEAD_MS, {
    path: ['until'],
    error: 'must be at most a day ahead, since an exclusion cannot be undone',
  });

export const ROLES = ['live', 'canary', 'candidate', 'ancestor', 'retired'] as const;

export interface Learner {
  checkpoint: string;
  /** Of the period, in its own batch. With none, it only descends from a checkpoint that had some. */
  episodes: number;
  role: (typeof ROLES)[number];
  serves: boolean;
}

/** What came of excluding a period. */
export interface Exclusion {
  period: PeriodExcluded;
  /** The closed episodes of the period, but for those that were trained on. */
  episodes: number;
  /** Oldest first. */
  checkpoints: Learner[];
  /** The batch that was being trained on episodes of the period. */
  abandoned: string | null;
}

/** How many of the period's episodes each batch holds. Those in none stand under null. */
export type Spread = Map<string | null, number>;

export async function spreadOf(client: ClickHouseClient, period: PeriodExcluded): Promise<Spread> {
  const rows = await select<{ batch_id: string | null; episodes: number }>(
    client,
    `SELECT batch_id, count() AS episodes FROM episodes
     WHERE policy = {policy:String}
       AND arrived_at >= fromUnixTimestamp64Milli({arrived_from:Int64})
       AND arrived_at < fromUnixTimestamp64Milli({arrived_until:Int64})
     GROUP BY batch_id`,
    {
      policy: period.policy,
      arrived_from: period.arrived_from,
      arrived_until: period.arrived_until,
    },
  );
  return new Map(rows.map(({ batch_id, episodes }) => [batch_id, episodes]));
}

/** From the answers that the release took, so that a late or a losing one names no checkpoint. */
export function learnersOf(release: Release, batches: BatchIndex, spread: Spread): Learner[] {
  const { policy } = release;
  const published = Array.from(
    { length: release.batches },
    (_, at) => batches.batch(policy, namesOf(policy, at + 1).batch_id)?.answer,
  ).filter((answer): answer is CheckpointPublished => answer?.type === 'checkpoint_published');

  const learners = new Map<string, Learner>();
  for (const { checkpoint, parent, batch_id } of published) {
    const episodes = spread.get(batch_id) ?? 0;
    if (episodes === 0 && !learners.has(parent)) continue;
    const role = roleOf(release, checkpoint);
    const serves = role === 'live' || role === 'canary';
    learners.set(checkpoint, { checkpoint, episodes, role, serves });
  }
  return [...learners.values()];
}

export function roleOf(release: Release, checkpoint: string): Learner['role'] {
  if (checkpoint === liveOf(release)) return 'live';
  if (checkpoint === canaryOf(release)?.checkpoint) return 'canary';
  if (trialOf(release, checkpoint)) return 'candidate';
  return positionOf(release, checkpoint) >= 0 ? 'ancestor' : 'retired';
}

/**
 * Ends the open batch if it holds episodes of the period. `spread` was read when `counted` batches
 * had been sealed. Of one that was sealed since, only the span is known.
 */
export function abandonment(
  { policy, cycle, batches }: Release,
  period: PeriodExcluded,
  spread: Spread,
  counted: number,
): TrainingFailed | null {
  if (cycle.phase !== 'training') return null;
  const { batch_id } = cycle.batch;
  if (!(batches > counted ? overlap(cycle.batch, period) : spread.has(batch_id))) return null;
  const reason = `it holds episodes of an excluded period: ${period.reason}`;
  return { type: 'training_failed', policy, batch_id, reason };
}
