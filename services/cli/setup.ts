import { Argument, type Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { readerRole, roleStatements } from '../../libs/sql/role.js';
import { configOf, type Configured } from './configured.js';
import { configured } from './options.js';
import { print } from './terminal.js';

export const SETUP_PARTS = ['kafka', 'clickhouse', 'clickhouse-role'] as const;

/** Prints, and connects to nothing. */
async function setup(part: (typeof SETUP_PARTS)[number], options: Configured): Promise<void> {
  const { log, warehouse, sql } = configOf(options);
  if (part === 'clickhouse-role') {
    for (const statement of roleStatements(warehouse, sql)) print(`${statement};\n`);
    print(`-- For each analyst:\n-- GRANT ${readerRole(warehouse.database)} TO their_user;`);
    return;
  }
  if (part === 'clickhouse') {
    const { setupStatements } = await import('../../libs/warehouse/migrations.js');
    const { database, username } = warehouse;
    for (const statement of setupStatements(warehouse)) print(`${statement};\n`);
    print(
      `-- All that onpolicy then needs:\n-- GRANT SELECT, INSERT ON ${database}.* TO ${username};`,
    );
    return;
  }
  const { kafka: settings, partitions, retention: retentionMs } = log;
  if (!settings)
    throw new InputError('log.kafka is not configured, so there are no topics to make');
  const { kafkaSetup } = await import('../../libs/log/kafka/setup.js');
  print(kafkaSetup({ settings, partitions, retentionMs }));
}

export function setupCommand(): Command {
  return configured('setup')
    .description('print what an administrator must create, so that onpolicy needs no admin rights')
    .addArgument(new Argument('<part>').choices(SETUP_PARTS))
    .action(setup);
}
