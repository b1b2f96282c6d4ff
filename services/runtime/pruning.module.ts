import { Inject, Module, type DynamicModule, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import { prunable, Pruner } from '../../libs/artifacts/pruning.js';
import type { Config } from '../../libs/config/config.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { Releases } from '../../libs/release/releases.js';
import { Jobs } from './jobs.js';
import { CONFIG, LOG, LOGGER } from './tokens.js';

const REACH = Symbol('reach');
const LONGEST_INTERVAL_MS = 600_000;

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
    // Twice the time after which the servers unload an adapter.
    const graceMs = 2 * config.model.unload_after;
    const remove = (uri: string): Promise<boolean> =>
      this.reach === 'store' ? artifacts.remove(uri) : artifacts.evict(uri);
    const pruner = new Pruner(remove, graceMs);
    this.jobs.repeat('pruning', async (signal) => {
      await pause(Math.min(graceMs, LONGEST_INTERVAL_MS), signal);
      if (signal.aborted) return;
      await releases.catchUp();
      const now = this.log.now();
      const uris = prunable(
        releases.batches.all(),
        (name) => releases.of(name),
        config.artifacts,
        now,
      );
      const removed = await pruner.prune(uris, now, signal);
      if (removed.length > 0) this.logger.info({ artifacts: removed }, `pruned the ${this.reach}`);
    });
  }
}
