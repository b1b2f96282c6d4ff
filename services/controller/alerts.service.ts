import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { HOLDS, holdsOf } from '../../libs/operating/standing.js';
import { Releases } from '../../libs/release/releases.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';

const POLL_MS = 1000;

/**
 * Raises the alerts of a failed batch, a hold and a wait for approval. It goes by the log, so an alert
 * outlasts a restart, and ends with its cause.
 */
@Injectable()
export class AlertsService implements OnApplicationBootstrap {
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
    this.jobs.repeat('alerts', async (signal) => {
      await this.releases.catchUp({ waitMs: POLL_MS, signal });
      for (const { name } of policies) this.report(name);
    });
  }

  private report(policy: string): void {
    const release = this.releases.of(policy);
    const { failure, cycle } = release;
    const holds = holdsOf(release).map(({ kind }) => kind);
    for (const kind of HOLDS) this.metrics.held.set({ policy, kind }, Number(holds.includes(kind)));
    this.metrics.awaitingApproval.set({ policy }, Number(cycle.phase === 'awaiting_approval'));
    this.metrics.trainingFailed.set({ policy }, failure ? 1 : 0);
    if (!failure || this.logged.has(failure.batch_id)) return;
    const { batch_id, reason } = failure;
    this.logged.add(batch_id);
    this.logger.error({ alert: 'training_failed', policy, batch_id }, reason);
  }
}
