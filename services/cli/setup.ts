import { Argument, type Command } from 'commander';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { readerRole, roleStatements } from '../../libs/sql/role.js';
import { configOf, type Configured } from './configured.js';
import { configured } from './options.js';
import { print, printJson } from './terminal.js';

const SETUP_PARTS = ['kafka', 'clickhouse', 'clickhouse-role'] as const;

type Part = (typeof SETUP_PARTS)[number];

/** Prints, and connects to nothing. */
async function setup(part: Part, options: Configured & { json?: boolean }): Promise<void> {
  const script = await scriptOf(part, configOf(options));
  if (options.json) printJson({ script });
  else print(script);
}

async function scriptOf(part: Part, { log, warehouse, sql }: Config): Promise<string> {
  const { database, username } = warehouse;
  if (part === 'clickhouse-role') {
    const then = `-- For each analyst:\n-- GRANT ${readerRole(database)} TO their_user`;
    return sqlScript([...roleStatements(warehouse, sql), then]);
  }
  if (part === 'clickhouse') {
    const { setupStatements } = await import('../../libs/warehouse/migrations.js');
    const { deletingGrant } = await import('../../libs/warehouse/deleting.js');
    const then =
      `-- For forget and retention, the warehouse service needs:\n-- ${deletingGrant(warehouse)};\n` +
      `-- All else that onpolicy needs:\n-- GRANT SELECT, INSERT ON ${database}.* TO ${username}`;
    return sqlScript([...setupStatements(warehouse), then]);
  }
  const { kafka: settings, partitions, retention: retentionMs } = log;
  if (!settings)
    throw new InputError('log.kafka is not configured, so there are no topics to make');
  const { kafkaSetup } = await import('../../libs/log/kafka/setup.js');
  return kafkaSetup({ settings, partitions, retentionMs });
}

const sqlScript = (statements: string[]): string => `${statements.join(';\n\n')};`;

export function setupCommand(): Command {
  return configured('setup')
    .description('print what an administrator must create, so that onpolicy needs no admin rights')
    .addArgument(new Argument('<part>').choices(SETUP_PARTS))
    .option('--json', 'print JSON')
    .action(setup);
}
