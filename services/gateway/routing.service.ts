import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Router } from '../../libs/proxy/router.js';
import type { Release } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { servingOf } from '../../libs/serving/routable.js';
import { Jobs } from '../runtime/jobs.js';

/** Follows the checkpoints topic. While the log is down, calls go by what it last read. */
@Injectable()
export class RoutingService implements OnApplicationBootstrap {
  readonly router = new Router((policy) => this.releaseOf(policy));

  constructor(
    @Inject(Fleet) private readonly fleet: Fleet | null,
    private readonly releases: Releases,
    private readonly jobs: Jobs,
  ) {}

  /** The release to route by. */
  releaseOf(policy: string): Release {
    return servingOf(this.releases, policy, this.fleet?.main.model ?? null);
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.releases.catchUp();
    this.jobs.repeat('routing', async (signal) => {
      this.router.sweep(Date.now());
      await this.releases.catchUp({ waitMs: 1000, signal });
    });
  }
}
