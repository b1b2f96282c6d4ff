import { Closure } from '../batches/closure.js';
import { evaluated } from '../gate/verdict.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { CheckpointEvaluated } from '../records/types.js';
import { canaryOf, trialOf, type Release } from '../release/release.js';
import type { ReleaseSettings } from '../release/settings.js';
import type { ScopeFeed } from '../scopes/feed.js';
import { sum } from '../stats/sum.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import {
  concurrentArms,
  findExamples,
  gatherEvidence,
  noEvidence,
  rootSince,
  type Evidence,
} from './evidence.js';
import { judgeCanary, judgeLive, type Judgement } from './judge.js';
import { findMismatch } from './sample-ratio.js';

/** Between two queries lies this many times the length of the first, whatever the traffic. */
const REST = 4;

interface Gathered {
  /** Of the split and the exclusions that it was gathered under. */
  key: string;
  evidence: Evidence;
  until: number;
  restUntil: number;
}

function keyOf(release: Release): string {
  const { liveSince, assignedSince, excluded } = release;
  const stage = canaryOf(release)?.rollout_id;
  return [stage, liveSince, assignedSince, rootSince(release), excluded.length].join();
}

/** Looks at one policy's arms, again and again. It keeps nothing that a restart would miss. */
export class Watch {
  /** Why the last look could not judge the live checkpoint, if it could not. */
  mismatch: string | null = null;
  private readonly closure: Closure;
  private gathered: Gathered | null = null;
  /** How many rewards the log held, and when it first did. No episode among them arrived later. */
  private rewards = { count: -1, seenAt: 0 };

  constructor(
    private readonly settings: ReleaseSettings,
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    /** For a scope's policy. */
    private readonly feed?: ScopeFeed,
  ) {
    this.closure = new Closure(log);
  }

  /** A verdict that the release does not have yet, if the evidence gives one. */
  async look(release: Release, signal: AbortSignal): Promise<CheckpointEvaluated | null> {
    const canary = canaryOf(release);
    const hasHoldback = release.lineage.length > 0 && release.assignment.holdback > 0;
    if (!hasHoldback) this.mismatch = null;
    if (release.alarm || !(canary || hasHoldback)) return null;

    const now = this.log.now();
    const isJudged = trialOf(release)?.checks.canary !== undefined;
    const isDue = canary !== null && !isJudged && now >= canary.deadline;
    const { evidence, until } = await (this.feed
      ? this.gatherInTurn(release, this.feed, signal)
      : this.gather(release, isDue, signal));
    if (hasHoldback) this.mismatch = findMismatch(evidence, release.assignment);
    const look = { release, settings: this.settings, evidence, until, now };
    const judgement = judgeLive(look) ?? (canary && judgeCanary(look, canary));
    if (!judgement?.verdict || (isJudged && judgement.verdict !== 'fail')) return null;
    return this.toEvent(release, judgement, until);
  }

  private async gather(release: Release, isDue: boolean, signal: AbortSignal): Promise<Gathered> {
    const until = await this.closure.closedUntil(release.policy);
    const count = sum((await this.log.extents('rewards')).map(({ end }) => end));
    if (count !== this.rewards.count) this.rewards = { count, seenAt: this.log.now() };
    const last = this.gathered;
    if (last?.key === keyOf(release)) {
      if (last.until > this.rewards.seenAt) return { ...last, until };
      if (last.until === until || (performance.now() < last.restUntil && !isDue)) return last;
    }
    return this.query(release, until, signal);
  }

  /** A scope asks the warehouse only once it has episodes that its last evidence lacks. */
  private async gatherInTurn(
    release: Release,
    feed: ScopeFeed,
    signal: AbortSignal,
  ): Promise<Gathered> {
    const { policy } = release;
    const [key, until] = [keyOf(release), await feed.closedUntil(policy)];
    const { since } = concurrentArms(release, until);
    if (this.gathered?.key !== key) {
      this.gathered = { key, evidence: noEvidence(), until: since, restUntil: 0 };
    }
    const last = this.gathered;
    if (until <= last.until) return last;
    if (!(await feed.hasEpisodesSince(policy, last.until))) return { ...last, until };
    return feed.inTurn(
      async () => this.query(release, await feed.closedUntil(policy), signal),
      signal,
    );
  }

  private async query(release: Release, until: number, signal: AbortSignal): Promise<Gathered> {
    await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE), signal);
    const client = await this.warehouse.client();
    const began = performance.now();
    const evidence = await gatherEvidence(client, concurrentArms(release, until));
    const restUntil = performance.now() + REST * (performance.now() - began);
    return (this.gathered = { key: keyOf(release), evidence, until, restUntil });
  }

  private async toEvent(
    release: Release,
    { checkpoint, arm, check, verdict, reason, comparisons, cause }: Judgement,
    until: number,
  ): Promise<CheckpointEvaluated> {
    const sample = concurrentArms(release, until);
    const { units, episodes } = this.gathered!.evidence[arm];
    return evaluated({ policy: release.policy, checkpoint }, check, {
      verdict: verdict!,
      reason,
      comparisons,
      measurements: { units, episodes, excluded_periods: release.excluded.length },
      rollout_id: canaryOf(release)?.rollout_id ?? null,
      examples: cause ? await findExamples(await this.warehouse.client(), sample, arm, cause) : [],
    });
  }
}
