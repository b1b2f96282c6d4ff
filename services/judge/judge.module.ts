import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { Judge } from '../../libs/judge/judge.js';
import { JUDGE, judgePartition, type Judging } from '../../libs/judge/judging.js';
import type { JudgeSettings } from '../../libs/judge/settings.js';
import type { Log } from '../../libs/log/log.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';
import { judgeMetrics } from './metrics.js';

/** usage's follow-ups → a language model → feedback on usage */
@Module({})
export class JudgeModule implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    if (!this.config.judge) return;
    const judging = this.prepare(this.config.judge);
    this.jobs.repeat('judge', (signal) =>
      this.log.consume(JUDGE, signal, (claim) => judgePartition(claim, judging)),
    );
  }

  private prepare(settings: JudgeSettings): Judging {
    const { log, logger } = this;
    const { outcomes, failures, delay } = judgeMetrics(this.metrics.registry);

    const judge = new Judge({
      settings,
      now: () => log.now(),
      onFailure({ message }, retry_ms) {
        failures.inc();
        logger.warn({ retry_ms }, `the judge's model ${message}`);
      },
    });
    const onOutcome: Judging['onOutcome'] = (outcome, arrivedAt) => {
      outcomes.inc({ outcome });
      if (outcome === 'judged') delay.observe((log.now() - arrivedAt) / 1000);
      else if (outcome !== 'expired') logger.warn({ outcome }, 'a follow-up got no verdict');
    };
    return { log, judge, settings, onOutcome };
  }
}
