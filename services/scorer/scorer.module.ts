import {
  Inject,
  Module,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { FollowUpClassifier } from '../../libs/follow-ups/classifier.js';
import { SCORER } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { readLimits } from '../../libs/model/identity.js';
import { untilAborted, withDeadline } from '../../libs/processes/deadline.js';
import { pause } from '../../libs/processes/pause.js';
import { scorePartition } from '../../libs/scoring/scoring.js';
import { Tastes } from '../../libs/taste/scoring.js';
import { AbsentWarehouse } from '../../libs/warehouse/server.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** A start waits this long for the reward models, and then scores without them. */
const TASTE_WAIT_MS = 3000;
const TASTE_POLL_MS = 15_000;

/** usage → observations */
@Module({})
export class ScorerModule implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private followUps?: FollowUpClassifier;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
    private readonly warehouse: Warehouse,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const { config, log } = this;
    const model = config.model.source ? await readLimits(config.model.source) : undefined;
    const scored = this.metrics.followUpsScored;
    for (const model of ['encoder', 'small']) scored.inc({ model }, 0);
    this.followUps = new FollowUpClassifier(config.follow_ups, this.logger, (model, messages) =>
      scored.inc({ model }, messages),
    );
    const scoring = { config, model, followUps: this.followUps, tastes: await this.followTastes() };
    this.jobs.repeat('scorer', (signal) =>
      log.consume(SCORER, signal, (claim) =>
        scorePartition(this.metrics.watch(claim), scoring, () => log.now()),
      ),
    );
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.followUps?.close();
  }

  /** Keeps the newest reward models at hand, if any reward has the term. */
  private async followTastes(): Promise<Tastes | undefined> {
    const { warehouse } = this;
    const tastes = new Tastes(this.config.policies);
    if (tastes.policies.length === 0) return undefined;
    if (warehouse instanceof AbsentWarehouse) {
      throw new InputError('a reward with the term taste needs warehouse.url in each scorer');
    }
    const refresh = (ms: number): Promise<void> =>
      withDeadline(tastes.refresh(warehouse), ms, 'the warehouse, asked for the reward models,');
    // The job reports whatever goes on failing.
    await refresh(TASTE_WAIT_MS).catch(() => undefined);
    const pollMs = Math.min(TASTE_POLL_MS, ...tastes.policies.map(({ taste }) => taste!.every));
    this.jobs.repeat('reward models', async (signal) => {
      await pause(pollMs, signal);
      if (!signal.aborted) await untilAborted(refresh(TASTE_POLL_MS), signal);
    });
    return tastes;
  }
}
