import { existsSync } from 'node:fs';
import { Option, type Command } from 'commander';
import type { Config } from '../../libs/config/config.js';
import type { Finding } from '../../libs/doctor/finding.js';
import { InputError } from '../../libs/errors/errors.js';
import { holderOf } from '../../libs/processes/folder-lock.js';
import { closers } from '../runtime/closers.js';
import { logFolder } from '../runtime/data-folder.js';
import { configOf, type Configured } from './configured.js';
import { configured, keyOption } from './options.js';
import { createLogger, printJson, printTable } from './terminal.js';
import { reach } from './visit.js';

interface DoctorOptions extends Configured {
  model?: string;
  url?: string;
  key?: string;
  json?: boolean;
}

async function doctor(options: DoctorOptions): Promise<void> {
  const config = options.url ? null : configOf(options, { model: { source: options.model } });
  const url = options.url ?? (await holderOf(config!.data))?.url;
  if (url && options.model) {
    throw new InputError(
      `a pipeline is running on ${config!.data}; with --model, give another --data`,
    );
  }
  const findings = url
    ? await reach({ url, key: options.key, data: config?.data }, (client) => client.doctor())
    : await examineHere(config!);
  if (options.json) printJson(findings);
  else
    printTable(
      ['', 'part', ''],
      findings.map((f) => [f.level, f.subject, f.message]),
    );
  if (findings.some(({ level }) => level === 'error')) process.exitCode = 1;
}

/** Creates no topic and no folder, so it opens the stores only where they are embedded and exist. */
async function examineHere(config: Config): Promise<Finding[]> {
  const { examine } = await import('../../libs/doctor/examine.js');
  const { openStores } = await import('../runtime/stores.js');
  const { ServerWarehouse } = await import('../../libs/warehouse/server.js');
  const { defer, closeAll } = closers();
  try {
    if (!config.log.kafka && existsSync(logFolder(config))) {
      const stores = await openStores(
        { config, logger: createLogger('error'), copies: false },
        defer,
      );
      return await examine(config, stores.log, stores.warehouse);
    }
    const warehouse = config.warehouse.url ? new ServerWarehouse(config.warehouse, 'reader') : null;
    defer(() => warehouse?.close());
    return await examine(config, null, warehouse);
  } finally {
    await closeAll();
  }
}

export function doctorCommand(): Command {
  return configured('doctor')
    .description('check each connection and setting, and say what to mend')
    .option('--model <id|dir>', 'a model to check, without downloading its weights')
    .addOption(
      new Option('--url <url>', "check a running gateway's").conflicts(['config', 'data', 'model']),
    )
    .addOption(keyOption())
    .option('--json', 'print JSON')
    .action(doctor);
}
