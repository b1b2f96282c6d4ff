import { isDeepStrictEqual } from 'node:util';
import type { ClickHouseClient } from '@clickhouse/client';
import type { WarehouseSettings } from './settings.js';
import { connect, Warehouse } from './warehouse.js';

/** Another thread's warehouse. An embedded engine has a new address after each restart. */
export class BorrowedWarehouse extends Warehouse {
  private known?: { settings: WarehouseSettings; client: ClickHouseClient };

  constructor(readonly locate: () => Promise<WarehouseSettings>) {
    super();
  }

  async client(): Promise<ClickHouseClient> {
    const settings = await this.locate();
    if (!this.known || !isDeepStrictEqual(settings, this.known.settings)) {
      void this.close();
      this.known = { settings, client: connect(settings) };
    }
    return this.known.client;
  }

  async close(): Promise<void> {
    await this.known?.client.close();
  }
}
