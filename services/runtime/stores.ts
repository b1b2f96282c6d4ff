// Each part is chosen on its own by the configuration. Nothing else knows which was chosen.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { LmdbLog } from '../../libs/log/lmdb-log.js';
import type { Log } from '../../libs/log/log.js';
import { screenedLog } from '../../libs/privacy/screened-log.js';
import { lockFolder, type FolderLock } from '../../libs/processes/folder-lock.js';
import { BUILTIN_IDS, byVersion } from '../../libs/registry/builtin-ids.js';
import { EmbeddedWarehouse } from '../../libs/warehouse/embedded.js';
import { AbsentWarehouse, ServerWarehouse } from '../../libs/warehouse/server.js';
import type { Warehouse } from '../../libs/warehouse/warehouse.js';
import type { Defer } from './closers.js';
import { checkFormat, logFolder, markFormat } from './data-folder.js';

export interface StoreOptions {
  config: Config;
  logger: Logger;
  /** Whether this process writes to the warehouse. */
  copies: boolean;
  /** Whether it fills the warehouse from the start of the log, and so may replace another. */
  rebuilds?: boolean;
  onAlert?: (kind: string) => void;
  onStall?: () => void;
}

export interface Stores {
  /** Held only where the data folder has an embedded part that this process opened. */
  lock: FolderLock | null;
  log: Log;
  warehouse: Warehouse;
}

export async function openStores(options: StoreOptions, defer: Defer): Promise<Stores> {
  const { config, logger, copies } = options;
  checkFormat(config);
  // On Kafka, the embedded engine lives in the process that copies into it.
  const hostsEngine = !config.warehouse.url && (copies || !config.log.kafka);
  let lock: FolderLock | null = null;
  if (hostsEngine || !config.log.kafka) {
    await mkdir(config.data, { recursive: true });
    const held = (lock = await lockFolder(config.data));
    defer(() => held.release());
    await markFormat(config);
  }

  let warehouse: Warehouse = new AbsentWarehouse();
  if (hostsEngine) {
    // Intake comes first. But a local model takes every core too, and would starve the loop's queries.
    const yields = !config.model.source;
    const embedded = new EmbeddedWarehouse(
      join(config.data, 'warehouse'),
      config.warehouse,
      yields,
    );
    embedded.onDeath = (how) => logger.error(`${how}; its next use starts it again`);
    warehouse = embedded;
  } else if (config.warehouse.url) {
    warehouse = new ServerWarehouse(config.warehouse, copies ? 'writer' : 'reader');
  }
  defer(() => warehouse.close());
  if (hostsEngine) await warehouse.client();

  const log = await openLog(options);
  defer(() => log.close());
  return { lock, log, warehouse };
}

async function openLog(options: StoreOptions): Promise<Log> {
  const { config, logger, copies, rebuilds: takeOver = false, onAlert, onStall } = options;
  const { kafka: settings, partitions, retention: retentionMs } = config.log;
  if (!settings) return LmdbLog.open({ folder: logFolder(config), partitions });

  // Loaded here, so that an embedded pipeline starts without them.
  const { KafkaLog } = await import('../../libs/log/kafka/kafka-log.js');
  const { connectRegistry, schemasInUse } = await import('../../libs/registry/registry.js');
  const registry =
    config.registry && (await connectRegistry(config.registry, schemasInUse(config)));
  const log = await KafkaLog.open({
    settings,
    partitions,
    retentionMs,
    schemaIds: byVersion(registry?.ids ?? BUILTIN_IDS),
    warehouse: copies ? { name: await nameWarehouse(config), takeOver } : undefined,
    logger,
    onStall,
    onAlert({ kind, message }) {
      logger.error({ alert: kind }, message);
      onAlert?.(kind);
    },
  });
  return screenedLog(registry ? registry.wrap(log) : log, config);
}

/** A server goes by several addresses, so only its database names it. */
async function nameWarehouse({ data, warehouse }: Config): Promise<string> {
  if (warehouse.url) return `the database ${warehouse.database} of a server`;
  const path = join(data, 'warehouse-id');
  if (!existsSync(path)) await writeFile(path, randomUUID(), { flush: true });
  return `the embedded engine whose warehouse-id is ${await readFile(path, 'utf8')}`;
}
