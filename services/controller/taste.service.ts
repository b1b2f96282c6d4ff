import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { describeError } from '../../libs/errors/errors.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { Learner } from '../../libs/taste/learner.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Leadership } from '../runtime/leadership.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** warehouse → reward models. It has a lead of its own, so no release decision waits for a fit. */
@Injectable()
export class TasteService implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly warehouse: Warehouse,
    private readonly leadership: Leadership,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    const { log, logger, warehouse } = this;
    const policies = [...this.config.policies.values()].filter(({ taste }) => taste);
    this.leadership.runWriting('taste', policies, ({ name: policy, taste }, write) => {
      const learner = new Learner(policy, taste!, { log, warehouse, write });
      return async (signal) => {
        try {
          const made = await learner.step(signal);
          if (made) logger.info({ policy, labels: made.labels }, `fitted ${made.version}`);
        } catch (error) {
          // A fit is costly, so one that fails waits its turn like any other.
          signal.throwIfAborted();
          this.metrics.jobFailures.inc({ task: `taste ${policy}` });
          logger.error({ policy }, `the reward model was not fitted: ${describeError(error)}`);
        }
        await pause(taste!.every, signal);
      };
    });
  }
}
