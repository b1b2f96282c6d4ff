import { Inject, Module, type DynamicModule, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import { prunable, Pruner } from '../../libs/artifacts/pruning.js';
import type { Config } from '../../libs/config/config.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { Releases } from '../../libs/release/releases.js';
import { findStrays } from '../../libs/retention/strays.js';
import { expiredStrays, forgottenUris } from '../../libs/retention/unwanted.js';
import { Jobs } from './jobs.js';
import { CONFIG, LOG, LOGGER } from './tokens.js';

const REACH = Symbol('reach');
const LONGEST_INTERVAL_MS = 600_000;
const POLL_MS = 5000;

/** A controller prunes the store. Any other process prunes only its own cache of a bucket. */
@Module({})
export class PruningModule implements OnApplicationBootstrap {
  static of(reach: 'store' | 'cache'): DynamicModule {
    return { module: PruningModule, providers: [{ provide: REACH, useValue: reach }] };
  }

  constructor(
    @Inject(REACH) private readonly reach: 'store' | 'cache',
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly artifacts: Artifacts,
    private readonly releases: Releases,
    private readonly jobs: Jobs,
  ) {}

  onApplicationBootstrap(): void {
    const { artifacts, config, releases } = this;
    const tombstones = tombstonesOf(this.log);
    const forgotten = (): string[] => forgottenUris(tombstones.forgettings, releases.batches);
    const remove = (uri: string): Promise<boolean> =>
      this.reach === 'store' ? artifacts.remove(uri) : artifacts.evict(uri);

    // Twice the time after which the servers unload an adapter.
    const graceMs = 2 * config.model.unload_after;
    const pruner = new Pruner(remove, graceMs);
    this.jobs.repeat('pruning', async (signal) => {
      await pause(Math.min(graceMs, LONGEST_INTERVAL_MS), signal);
      if (signal.aborted) return;
      await releases.catchUp();
      const old = prunable(
        releases.batches.all(),
        (name) => releases.of(name),
        config.artifacts,
        this.log.now(),
      );
      // A download that was under way may have put a forgotten batch back into a cache.
      await this.prune(pruner, [...old, ...forgotten(), ...(await this.strays())], signal);
    });

    const atOnce = new Pruner(remove, 0);
    this.jobs.repeat('forgotten batches', async (signal) => {
      await tombstones.catchUp({ waitMs: POLL_MS, signal });
      if (signal.aborted || tombstones.count === 0) return;
      await releases.catchUp();
      await this.prune(atOnce, forgotten(), signal);
    });
  }

  private async prune(pruner: Pruner, uris: string[], signal: AbortSignal): Promise<void> {
    const removed = await pruner.prune(uris, this.log.now(), signal);
    if (removed.length > 0) this.logger.info({ artifacts: removed }, `pruned the ${this.reach}`);
  }

  private async strays(): Promise<string[]> {
    const { artifacts, releases, log } = this;
    const retentionMs = this.config.retention.uploads;
    const hasForgotten = tombstonesOf(log).count > 0;
    if (retentionMs === Infinity && !hasForgotten) return [];
    const policies = new Set(releases.batches.all().map(({ sealed }) => sealed.policy));
    const strays = await findStrays(artifacts, releases, [...policies]);
    return expiredStrays(strays, releases.batches, { retentionMs, hasForgotten }, log.now());
  }
}
