import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { closers } from '../runtime/closers.js';
import { logFolder } from '../runtime/data-folder.js';
import { configOf, type Configured } from './configured.js';
import { configured } from './options.js';
import { createLogger, print, printJson, ProgressLine } from './terminal.js';

async function rebuildWarehouse(options: Configured & { json?: boolean }): Promise<void> {
  const config = configOf(options);
  if (!config.log.kafka && !existsSync(logFolder(config))) {
    throw new InputError(`${resolve(config.data)} holds no log. Give --data, or Kafka's --config.`);
  }
  const { openStores } = await import('../runtime/stores.js');
  const { rebuild } = await import('../../libs/warehouse/rebuild.js');
  const { defer, closeAll } = closers();
  const progress = new ProgressLine();
  try {
    const logger = createLogger('warn');
    const { log, warehouse } = await openStores(
      { config, logger, copies: true, rebuilds: true },
      defer,
    );
    await warehouse.client();
    const total = await rebuild(log, warehouse, (topic, copied) => {
      progress.show(`copying ${topic}, ${copied} records so far`);
    });
    progress.clear();
    const target = config.warehouse.url ?? resolve(config.data, 'warehouse');
    if (options.json) printJson({ records: total, warehouse: target });
    else print(`Read the log's ${total} records into ${target}. No row was deleted.`);
  } finally {
    await closeAll();
  }
}

export function rebuildCommand(): Command {
  return configured('rebuild')
    .description('copy all that the log holds into the warehouse again')
    .option('--json', 'print JSON')
    .action(rebuildWarehouse);
}
