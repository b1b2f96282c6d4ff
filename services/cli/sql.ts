import { Option, type Command } from 'commander';
import { withoutControls } from '../../libs/text/json.js';
import { visiting } from './options.js';
import { printable } from './terminal.js';
import { visit, type Target } from './visit.js';

function sql(query: string, options: Target & { format?: string; json?: boolean }): Promise<void> {
  const { isTTY } = process.stdout;
  const usual = isTTY ? 'PrettyCompact' : 'TabSeparated';
  const format = options.json ? 'JSONEachRow' : (options.format ?? usual);
  return visit(options, 'read', async ({ client }) => {
    const result = await client.sql(query, format);
    if (!isTTY) {
      process.stdout.write(result);
      return;
    }
    const lines = result.toString().split(/\r?\n/);
    process.stdout.write(lines.map(options.json ? withoutControls : printable).join('\n'));
  });
}

export function sqlCommand(): Command {
  return visiting('sql')
    .description('run a read-only ClickHouse query')
    .argument('<query>', 'such as "SELECT * FROM ledger"')
    .option('--format <format>', 'default: PrettyCompact on a terminal, else TabSeparated')
    .addOption(new Option('--json', 'print each row as a line of JSON').conflicts('format'))
    .action(sql);
}
