import { Closure } from '../batches/closure.js';
import { evaluated } from '../gate/verdict.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { CheckpointEvaluated } from '../records/types.js';
import { canaryOf, trialOf, type Release } from '../release/release.js';
import type { ReleaseSettings } from '../release/settings.js';
import { sum } from '../stats/sum.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { concurrentArms, findExamples, gatherEvidence, type Evidence } from './evidence.js';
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
    const { evidence, until } = await this.gather(release, isDue, signal);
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
    const { liveSince, assignedSince, excluded } = release;
    const key = [canaryOf(release)?.rollout_id, liveSince, assignedSince, excluded.length].join();
    const last = this.gathered;
    if (last?.key === key) {
      if (last.until > this.rewards.seenAt) return { ...last, until };
      if (last.until === until || (performance.now() < last.restUntil && !isDue)) return last;
    }

    await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE), signal);
    const client = await this.warehouse.client();
    const began = performance.now();
    const evidence = await gatherEvidence(client, concurrentArms(release, until));
    const restUntil = performance.now() + REST * (performance.now() - began);
    return (this.gathered = { key, evidence, until, restUntil });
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
