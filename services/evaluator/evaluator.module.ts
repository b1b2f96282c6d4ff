import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import { Watch } from '../../libs/canary/watch.js';
import type { Policy } from '../../libs/config/config.js';
import type { Log } from '../../libs/log/log.js';
import type { CheckpointEvaluated } from '../../libs/records/types.js';
import type { Release } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { ACTIVE_MODES } from '../../libs/release/settings.js';
import type { ScopeFeed } from '../../libs/scopes/feed.js';
import { labelOf } from '../../libs/scopes/names.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { Leadership, type Append } from '../runtime/leadership.js';
import { Metrics } from '../runtime/metrics.js';
import { LOG } from '../runtime/tokens.js';
import { GateService } from './gate.service.js';
import { RolloutsService } from './rollouts.service.js';

const POLL_MS = 200;

type Judge = (release: Release, signal: AbortSignal) => Promise<CheckpointEvaluated | null>;

/** Measures candidates and the live checkpoint, and appends each verdict as checkpoint_evaluated. */
@Module({ providers: [GateService, RolloutsService] })
export class EvaluatorModule implements OnApplicationBootstrap {
  private readonly mismatched = new Set<string>();

  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Releases,
    private readonly leadership: Leadership,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
    private readonly gate: GateService,
    private readonly rollouts: RolloutsService,
  ) {}

  /** A gate can take hours, and what serves meanwhile is watched all the same. */
  onApplicationBootstrap(): void {
    this.leadership.runWithScopes(
      'evaluator',
      ACTIVE_MODES,
      (policy, append, feed) => async (lead) => {
        const watch = new Watch(policy, this.log, this.warehouse, feed);
        const judges: Record<string, Judge> = {
          gate: (release, signal) => this.gate.check(policy, release, signal),
          watch: async (release, signal) => {
            this.noteMismatch(policy, watch.mismatch !== null);
            const verdict = await watch.look(release, signal);
            // While a scope waited for its turn, the shared checkpoint may have changed.
            return this.releases.of(policy.name).shared === release.shared ? verdict : null;
          },
        };
        const supply = (signal: AbortSignal): Promise<void> => this.rollouts.supply(policy, signal);
        await Promise.all([
          ...Object.entries(judges).map(([job, judge]) =>
            this.jobs.loop(`${job} ${policy.name}`, this.stepOf(policy, judge, append, feed), lead),
          ),
          ...(this.rollouts.has(policy)
            ? [this.jobs.loop(`tasks ${policy.name}`, supply, lead)]
            : []),
        ]);
      },
    );
  }

  private noteMismatch({ name }: Policy, isMismatched: boolean): void {
    if (isMismatched) this.mismatched.add(name);
    else this.mismatched.delete(name);
    const policy = labelOf(name);
    const isAny = [...this.mismatched].some((each) => labelOf(each) === policy);
    this.metrics.holdbackMismatch.set({ policy }, Number(isAny));
  }

  private stepOf({ name }: Policy, judge: Judge, append: Append, feed?: ScopeFeed) {
    return async (signal: AbortSignal): Promise<void> => {
      const sleep = feed?.mark(name);
      if (!sleep) await this.releases.catchUp();
      const verdict = await judge(this.releases.of(name), signal);
      if (verdict) await append([verdict]);
      else if (sleep) await sleep(signal);
      else await this.releases.catchUp({ waitMs: POLL_MS, signal });
    };
  }
}
