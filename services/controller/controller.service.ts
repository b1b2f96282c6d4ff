import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import { Sealer } from '../../libs/batches/sealer.js';
import type { Policy } from '../../libs/config/config.js';
import type { Log } from '../../libs/log/log.js';
import { decide, type ReleaseCommand } from '../../libs/release/decide.js';
import { nextStep } from '../../libs/release/next-step.js';
import { Releases } from '../../libs/release/releases.js';
import { ModelServer } from '../../libs/serving/model-server.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Leadership, type Append } from '../runtime/leadership.js';
import { Metrics } from '../runtime/metrics.js';
import { LOG, LOGGER } from '../runtime/tokens.js';
import { AdaptersService } from './adapters.service.js';

const POLL_MS = 200;

/** Drives each policy's release: does what a step needs, then appends what was decided. */
@Injectable()
export class ControllerService implements OnApplicationBootstrap {
  constructor(
    @Inject(LOGGER) private readonly logger: Logger,
    @Inject(LOG) private readonly log: Log,
    @Inject(ModelServer) private readonly server: ModelServer | null,
    private readonly releases: Releases,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
    private readonly adapters: AdaptersService,
    private readonly leadership: Leadership,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    this.leadership.run('controller', (policy, append) => {
      const sealer = new Sealer(
        policy,
        this.log,
        this.warehouse,
        this.artifacts,
        this.server?.model,
      );
      return async (signal) => {
        await this.releases.catchUp();
        const command = await this.prepare(policy, sealer, signal);
        if (command) await this.execute(policy, command, append);
        else await this.releases.catchUp({ waitMs: POLL_MS, signal });
      };
    });
  }

  private async prepare(
    policy: Policy,
    sealer: Sealer,
    signal: AbortSignal,
  ): Promise<ReleaseCommand | null> {
    const release = this.releases.of(policy.name);
    const step = this.adapters.newLineage(release) ?? nextStep(release, policy, this.log.now());
    switch (step.type) {
      case 'wait':
        return null;
      case 'collect':
        return sealer.trySeal(release, signal);
      default:
        return this.adapters.prepare(release, step, signal);
    }
  }

  private async execute({ name }: Policy, command: ReleaseCommand, append: Append): Promise<void> {
    const release = this.releases.of(name);
    const events = decide(release, command);
    await append(events);
    for (const { type, ...event } of events) this.logger.info(event, type);
    if (command.type !== 'promote' && command.type !== 'reject') return;
    const seconds = (this.log.now() - release.sealedUntil) / 1000;
    this.metrics.cycleSeconds.observe({ policy: name, outcome: command.type }, seconds);
  }
}
