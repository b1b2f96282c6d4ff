import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import type { Log } from '../../libs/log/log.js';
import { notify, WEBHOOK, type Notifying } from '../../libs/webhook/notify.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** checkpoints → an address. It is a consumer of its own, so no decision waits for it. */
@Injectable()
export class WebhookService implements OnModuleInit {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  /** History ends here, before this process can have decided anything. */
  async onModuleInit(): Promise<void> {
    const { log, logger } = this;
    const { webhooks } = this.metrics;
    const settings = this.config.webhook;
    if (!settings) return;
    for (const outcome of ['delivered', 'failed', 'given_up']) webhooks.inc({ outcome }, 0);
    const [extent] = await log.extents('checkpoints');
    const notifying: Notifying = {
      settings,
      firstOffset: extent!.end,
      now: () => log.now(),
      onAttempt(outcome, { type, policy }, fault) {
        webhooks.inc({ outcome });
        if (outcome === 'failed') logger.warn({ type, policy }, `the webhook ${fault}`);
        if (outcome === 'given_up') logger.error({ type, policy }, `the webhook ${fault}; gave up`);
      },
    };
    this.jobs.repeat('webhook', (signal) =>
      log.consume(WEBHOOK, signal, (claim) => notify(claim, notifying)),
    );
  }
}
