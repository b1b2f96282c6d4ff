import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Router } from '../../libs/proxy/router.js';
import { Releases } from '../../libs/release/releases.js';
import { Jobs } from '../runtime/jobs.js';

/** Follows the checkpoints topic. While the log is down, calls go by what it last read. */
@Injectable()
export class RoutingService implements OnApplicationBootstrap {
  readonly router = new Router((policy) => this.releases.of(policy));

  constructor(
    private readonly releases: Releases,
    private readonly jobs: Jobs,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.releases.catchUp();
    this.jobs.repeat('routing', async (signal) => {
      this.router.sweep(Date.now());
      await this.releases.catchUp({ waitMs: 1000, signal });
    });
  }
}
