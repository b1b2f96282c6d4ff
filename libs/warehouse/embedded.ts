import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import type { ClickHouseClient } from '@clickhouse/client';
import { lowerPriority } from '../processes/priority.js';
import { Worker } from '../processes/worker.js';
import type { ChdbEndpoint } from './chdb-endpoint.js';
import { migrate } from './migrations.js';
import { ENGINE_THREADS, warehouseSettings, type WarehouseSettings } from './settings.js';
import { connect, Warehouse } from './warehouse.js';

interface Running {
  worker: Worker<ChdbEndpoint>;
  settings: WarehouseSettings;
  client: ClickHouseClient;
}

/** ClickHouse in a child process. It starts on first use, and again after it has died. */
export class EmbeddedWarehouse extends Warehouse {
  private running?: Promise<Running>;
  private closed = false;

  /** Told how an engine ended that nobody had closed. */
  onDeath?: (how: string) => void;

  constructor(
    private readonly folder: string,
    private readonly settings: WarehouseSettings = warehouseSettings.parse({}),
    /** Whether it runs at a lower priority. A merge or an analyst's query takes every core. */
    private readonly yields = false,
  ) {
    super();
  }

  async client(): Promise<ClickHouseClient> {
    return (await this.run()).client;
  }

  async locate(): Promise<WarehouseSettings> {
    return (await this.run()).settings;
  }

  /** The engine's process id, while it runs. */
  async pid(): Promise<number | undefined> {
    return (await this.running)?.worker.pid;
  }

  async close(): Promise<void> {
    this.closed = true;
    const running = await this.running?.catch(() => undefined);
    if (!running) return;
    await running.client.close();
    // Every insert was fsynced, so an engine that fails to close has lost nothing.
    await running.worker.call('close', undefined).catch(() => undefined);
    await running.worker.stop();
  }

  private async run(): Promise<Running> {
    if (this.closed) throw new Error('the warehouse has been closed');
    return (this.running ??= this.start());
  }

  private async start(): Promise<Running> {
    const { folder } = this;
    // Each statement holds a thread of libuv's pool. With the usual four, queries could take them all.
    const worker = new Worker<ChdbEndpoint>('ClickHouse', 'libs/warehouse/chdb-endpoint.js', {
      UV_THREADPOOL_SIZE: String(ENGINE_THREADS),
    });
    void worker.exited.then(() => (this.running = undefined));
    try {
      if (this.yields && worker.pid) lowerPriority(worker.pid);
      await mkdir(folder, { recursive: true });
      const { username, password = randomUUID(), port = 0 } = this.settings;
      const url = await worker.call('open', { folder, port, username, password });
      const settings = { ...this.settings, url, password };
      await migrate(settings);
      void worker.exited.then((how) => this.closed || this.onDeath?.(how));
      return { worker, settings, client: connect(settings) };
    } catch (cause) {
      await worker.stop();
      throw new Error(`the warehouse in ${folder} did not open`, { cause });
    }
  }
}
