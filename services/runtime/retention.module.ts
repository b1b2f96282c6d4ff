import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import type { Config } from '../../libs/config/config.js';
import type { LmdbLog } from '../../libs/log/lmdb-log.js';
import { pause } from '../../libs/processes/pause.js';
import { Jobs } from './jobs.js';
import { CONFIG, LOG } from './tokens.js';

const LONGEST_INTERVAL_MS = 60_000;

/** Expires the embedded log's old entries, which a broker would do by itself. */
@Module({})
export class RetentionModule implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: LmdbLog,
    private readonly jobs: Jobs,
  ) {}

  onApplicationBootstrap(): void {
    const { retention } = this.config.log;
    this.jobs.repeat('retention', async (signal) => {
      await pause(Math.min(retention, LONGEST_INTERVAL_MS), signal);
      if (!signal.aborted) await this.log.expire(retention);
    });
  }
}
