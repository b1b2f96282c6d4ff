import {
  Inject,
  Module,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { FollowUpClassifier } from '../../libs/follow-ups/classifier.js';
import { SCORER } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { readLimits } from '../../libs/model/identity.js';
import { scorePartition } from '../../libs/scoring/scoring.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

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
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const { config, log } = this;
    const model = config.model.source ? await readLimits(config.model.source) : undefined;
    const scored = this.metrics.followUpsScored;
    for (const model of ['encoder', 'small']) scored.inc({ model }, 0);
    this.followUps = new FollowUpClassifier(config.follow_ups, this.logger, (model, messages) =>
      scored.inc({ model }, messages),
    );
    const scoring = { config, model, followUps: this.followUps };
    this.jobs.repeat('scorer', (signal) =>
      log.consume(SCORER, signal, (claim) =>
        scorePartition(this.metrics.watch(claim), scoring, () => log.now()),
      ),
    );
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.followUps?.close();
  }
}
