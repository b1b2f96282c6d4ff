import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { MOST_SERVED, Shelf } from '../../libs/conventions/shelf.js';
import { pause } from '../../libs/processes/pause.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';

const REFRESH_MS = 5000;

/** Keeps the gateway's conventions fresh. While the warehouse is down, calls go by what it last read. */
@Injectable()
export class ShelfService implements OnApplicationBootstrap {
  readonly shelf: Shelf;
  private readonly intervals: number[];

  constructor(
    @Inject(CONFIG) config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly warehouse: Warehouse,
    private readonly jobs: Jobs,
  ) {
    const policies = [...config.policies.values()].filter(({ conventions }) => conventions);
    this.shelf = new Shelf(policies.map(({ name }) => name));
    this.intervals = policies.map(({ conventions }) => conventions!.interval);
  }

  onApplicationBootstrap(): void {
    if (this.intervals.length === 0) return;
    this.jobs.repeat('shelf', async (signal) => {
      await this.refresh();
      await pause(Math.min(REFRESH_MS, ...this.intervals), signal);
    });
  }

  async refresh(): Promise<void> {
    if (this.intervals.length === 0) return;
    const wasFull = this.shelf.isFull;
    await this.shelf.refresh(await this.warehouse.client());
    if (this.shelf.isFull && !wasFull) {
      this.logger.warn(
        `only the newest ${MOST_SERVED} conventions are served; lower max_per_scope`,
      );
    }
  }
}
