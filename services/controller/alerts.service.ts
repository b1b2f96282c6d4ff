import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { HOLDS, holdsOf } from '../../libs/operating/standing.js';
import { Releases } from '../../libs/release/releases.js';
import { labelOf } from '../../libs/scopes/names.js';
import { Policies } from '../../libs/scopes/policies.js';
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
    private readonly policies: Policies,
    private readonly metrics: Metrics,
    private readonly jobs: Jobs,
  ) {}

  onApplicationBootstrap(): void {
    const policies = [...this.config.policies.values()].filter(({ mode }) => mode !== 'observe');
    if (policies.length === 0) return;
    this.jobs.repeat('alerts', async (signal) => {
      await this.releases.catchUp({ waitMs: POLL_MS, signal });
      for (const { name } of policies) {
        this.report(name, [name]);
        const scopes = this.policies.scopesOf(name).map((scope) => scope.name);
        if (scopes[0]) this.report(labelOf(scopes[0]), scopes);
      }
    });
  }

  /** A gauge is 1 if any of the policies under its label calls for that. */
  private report(policy: string, names: string[]): void {
    const { held, awaitingApproval, trainingFailed } = this.metrics;
    const releases = names.map((name) => this.releases.of(name));
    const holds = releases.flatMap(holdsOf).map(({ kind }) => kind);
    for (const kind of HOLDS) held.set({ policy, kind }, Number(holds.includes(kind)));
    const phases = releases.map(({ cycle }) => cycle.phase);
    awaitingApproval.set({ policy }, Number(phases.includes('awaiting_approval')));
    const failures = releases.flatMap(({ failure }) => failure ?? []);
    trainingFailed.set({ policy }, Number(failures.length > 0));
    for (const { policy, batch_id, reason } of failures) {
      if (this.logged.has(batch_id)) continue;
      this.logged.add(batch_id);
      this.logger.error({ alert: 'training_failed', policy, batch_id }, reason);
    }
  }
}
