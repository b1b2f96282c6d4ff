import { ClickHouseLogLevel, createClient, type ClickHouseClient } from '@clickhouse/client';
import { ENGINE_THREADS, type WarehouseSettings } from './settings.js';

/** ClickHouse: the embedded engine, or a server. */
export abstract class Warehouse {
  /** Ask anew for each operation, since an embedded engine may have been restarted. */
  abstract client(): Promise<ClickHouseClient>;
  /** Where `client` connects to just now, for another thread. */
  abstract locate(): Promise<WarehouseSettings>;
  abstract close(): Promise<void>;
}

/** A client of the settings' database or, with `database` unset, of none. */
export function connect(
  settings: Omit<WarehouseSettings, 'database'> & { database?: string },
  request_timeout = 600_000,
): ClickHouseClient {
  const { url, username, password, database, cluster } = settings;
  return createClient({
    url,
    username,
    password,
    database,
    request_timeout,
    max_open_connections: ENGINE_THREADS,
    log: { level: ClickHouseLogLevel.OFF },
    clickhouse_settings: {
      // An insert must be durable when it returns, since its offset is committed next.
      async_insert: 0,
      ...(cluster && { insert_quorum: 'auto' }),
      output_format_json_quote_64bit_integers: 0,
    },
  });
}
