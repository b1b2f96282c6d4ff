import { type Command } from 'commander';
import { visiting } from './options.js';
import { visit, type Target } from './visit.js';

function sql(query: string, options: Target & { format?: string }): Promise<void> {
  const format = options.format ?? (process.stdout.isTTY ? 'PrettyCompact' : 'TabSeparated');
  return visit(options, 'read', async ({ client }) => {
    process.stdout.write(await client.sql(query, format));
  });
}

export function sqlCommand(): Command {
  return visiting('sql')
    .description('run a read-only ClickHouse query')
    .argument('<query>', 'such as "SELECT * FROM ledger"')
    .option('--format <format>', 'default: PrettyCompact on a terminal, else TabSeparated')
    .action(sql);
}
