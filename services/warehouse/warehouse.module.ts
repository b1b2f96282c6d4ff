import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import { WAREHOUSE } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { pause } from '../../libs/processes/pause.js';
import { copyPartition } from '../../libs/warehouse/copying.js';
import { keepSettling } from '../../libs/warehouse/settling.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { LOG } from '../runtime/tokens.js';

/** every topic → ClickHouse */
@Module({})
export class WarehouseModule implements OnApplicationBootstrap {
  constructor(
    @Inject(LOG) private readonly log: Log,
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
        this.log.consume(consumer, signal, (claim) =>
          copyPartition(topic, this.metrics.watch(claim), this.warehouse),
        ),
      );
    }
  }
}
