import type { ClickHouseClient } from '@clickhouse/client';
import { migrate } from './migrations.js';
import type { WarehouseSettings } from './settings.js';
import { connect, Warehouse } from './warehouse.js';

/** A ClickHouse server. Nothing is asked of it until first use, so a service can start before it. */
export class ServerWarehouse extends Warehouse {
  private readonly connection: ClickHouseClient;
  private migrated?: Promise<void>;

  /** Only a `writer` migrates, so a reader needs no right but SELECT. */
  constructor(
    private readonly settings: WarehouseSettings,
    private readonly role: 'reader' | 'writer',
  ) {
    super();
    this.connection = connect(settings);
  }

  async client(): Promise<ClickHouseClient> {
    if (this.role === 'reader') return this.connection;
    this.migrated ??= migrate(this.settings).catch((cause: unknown) => {
      this.migrated = undefined;
      throw new Error(`the warehouse at ${this.settings.url!} is not ready`, { cause });
    });
    await this.migrated;
    return this.connection;
  }

  async locate(): Promise<WarehouseSettings> {
    await this.client();
    return this.settings;
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

/** For a process on Kafka that neither holds the embedded engine nor was told where one is. */
export class AbsentWarehouse extends Warehouse {
  client(): Promise<never> {
    return Promise.reject(new Error('this process has no warehouse: set warehouse.url'));
  }

  locate(): Promise<never> {
    return this.client();
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
