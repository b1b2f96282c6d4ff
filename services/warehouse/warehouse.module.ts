import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { Eraser } from '../../libs/forgetting/eraser.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import { WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { expire, sweepIntervalOf } from '../../libs/retention/expire.js';
import { copyPartition } from '../../libs/warehouse/copying.js';
import { keepSettling } from '../../libs/warehouse/settling.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** every topic → ClickHouse */
@Module({})
export class WarehouseModule implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly warehouse: Warehouse,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    // Migrates a server before the first event, and restarts an embedded engine that others use.
    this.jobs.repeat('warehouse', async (signal) => {
      await this.warehouse.client();
      await pause(1000, signal);
    });
    this.jobs.repeat('warehouse settling', (signal) => keepSettling(this.warehouse, signal));
    for (const consumer of WAREHOUSE) {
      const { topic } = consumer;
      this.jobs.repeat(`warehouse ${topic}`, (signal) =>
        this.log.consume(consumer, signal, (claim) => {
          const tombstones = tombstonesOf(this.log);
          const copying = copyPartition(
            topic,
            this.metrics.watch(claim),
            this.warehouse,
            tombstones,
          );
          return topic === 'checkpoints' ? this.deleteDuring(copying, claim.signal) : copying;
        }),
      );
    }
  }

  /** That topic has one partition, so its owner is the one process that deletes, with no group of its own. */
  private async deleteDuring(copying: Promise<void>, claimed: AbortSignal): Promise<void> {
    const ended = new AbortController();
    const signal = AbortSignal.any([claimed, ended.signal]);
    const jobs = Promise.all([this.keepErasing(signal), this.keepExpiring(signal)]);
    try {
      await copying;
    } finally {
      ended.abort();
      await jobs;
    }
  }

  private keepErasing(signal: AbortSignal): Promise<void> {
    const eraser = new Eraser(this.log, this.warehouse);
    const step = async (): Promise<void> => {
      for (const { subject, reason } of await eraser.step(signal))
        this.logger.info({ subject }, reason);
    };
    return this.jobs.loop('forgetting', step, signal);
  }

  private async keepExpiring(signal: AbortSignal): Promise<void> {
    const { retention } = this.config;
    const intervalMs = sweepIntervalOf(retention);
    if (intervalMs === null) return;
    const step = async (): Promise<void> => {
      await expire(this.warehouse, retention, this.log.now(), signal);
      await pause(intervalMs, signal);
    };
    await this.jobs.loop('warehouse retention', step, signal);
  }
}
