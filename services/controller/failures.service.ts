import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { Releases } from '../../libs/release/releases.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';

const POLL_MS = 1000;

/**
 * Raises the alert of a failed batch, whoever reported it. It goes by the log, so the alert outlasts
 * a restart, and ends when a batch is trained.
 */
@Injectable()
export class FailuresService implements OnApplicationBootstrap {
  private readonly logged = new Set<string>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly releases: Releases,
    private readonly metrics: Metrics,
    private readonly jobs: Jobs,
  ) {}

  onApplicationBootstrap(): void {
    const policies = [...this.config.policies.values()].filter(({ mode }) => mode !== 'observe');
    if (policies.length === 0) return;
    this.jobs.repeat('failures', async (signal) => {
      await this.releases.catchUp({ waitMs: POLL_MS, signal });
      for (const { name } of policies) this.report(name);
    });
  }

  private report(policy: string): void {
    const { failure } = this.releases.of(policy);
    this.metrics.trainingFailed.set({ policy }, failure ? 1 : 0);
    if (!failure || this.logged.has(failure.batch_id)) return;
    const { batch_id, reason } = failure;
    this.logged.add(batch_id);
    this.logger.error({ alert: 'training_failed', policy, batch_id }, reason);
  }
}
