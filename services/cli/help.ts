import type { Command } from 'commander';
import { withoutSecrets } from '../../libs/errors/secrets.js';
import { printable } from './terminal.js';

/** By command, the arguments of each example. */
export const EXAMPLES: Partial<Record<string, string[]>> = {
  start: [
    '--data ./run --port 4401',
    '--model HuggingFaceTB/SmolLM2-135M-Instruct',
    '--config onpolicy.yaml --only gateway',
  ],
  demo: ['--stay', '--scenario agent --seed 2 --data ./run'],
  import: ['./transcripts --repo ./app', 'events.jsonl --url http://127.0.0.1:4400'],
  export: ['--policy tab --since 7d --out tab.parquet', '--format dpo --min-margin 0.5'],
  tail: ['--policy tab --checkpoints', '--last 100 --json'],
  sql: [
    '"SELECT * FROM ledger"',
    '"DESCRIBE episodes"',
    '"SELECT episode_id, reward FROM episodes" --data ./run --json',
  ],
  status: ['--url http://127.0.0.1:4400', '--data ./run --json'],
  report: ['--policy tab', '--since 7d --fixed'],
  propose: ['coder-32b http://big:8000 --policy default --reason "a larger base"'],
  promote: ['--policy tab --reason "the canary looks fine"'],
  rollback: ['--policy tab', 'tab-0007 --reason "it suggests secrets"'],
  pause: ['--policy tab --reason "a release of the editor"'],
  resume: ['--policy tab'],
  exclude: [
    '--policy tab --since 3h --until 1h --dry-run',
    '--reason "the plugin sent no signals"',
  ],
  forget: ['--user ana --dry-run', '--scope acme/shop --json'],
  explain: ['turn-1', 'turn-1 --conversation chat-42 --json'],
  audit: ['--policy default', '--policy default --reward strict.yaml'],
  rescore: ['--policy default --reward strict.yaml', '--since 7d --apply'],
  conventions: ['--scope acme/shop', 'pin 3fa4c1d09b7e --reason "our style guide"'],
  taste: ['show --policy tab', 'pairs --scope acme', 'prefer turn-7 turn-9 --user ana'],
  'taste show': ['--policy tab --scope acme --json'],
  'taste pairs': ['--scope acme --limit 3'],
  'taste prefer': ['turn-7 turn-9 --user ana'],
  tasks: [
    '../shop --test "npm test" --out tasks/shop --config onpolicy.yaml',
    '../lib --test "python3 -m pytest" --out tasks/lib --form completion --limit 50',
  ],
  cheats: ['--since 7d', '--policy default --json'],
  'follow-ups': ['evaluate labelled.csv', 'train labelled.csv --out my-follow-ups'],
  'follow-ups evaluate': ['labelled.csv --model my-follow-ups'],
  'follow-ups train': ['labelled.csv --out my-follow-ups --repeats 5'],
  'warm-start': ['src/*.ts --model HuggingFaceTB/SmolLM2-135M-Instruct --out warmed'],
  keys: ['create ops --roles admin', 'list', 'revoke ops'],
  'keys create': ['editor --roles emit --scope acme', 'ci --roles read --no-save --json'],
  'keys list': ['--config onpolicy.yaml'],
  'keys revoke': ['editor --data ./run'],
  doctor: ['--config onpolicy.yaml', '--url http://127.0.0.1:4400'],
  setup: ['kafka --config onpolicy.yaml', 'clickhouse-role --config onpolicy.yaml'],
  rebuild: ['--data ./run', '--config onpolicy.yaml'],
};

const OVERVIEW = `
Examples:
  onpolicy demo --stay
  onpolicy start
  onpolicy sql "SELECT * FROM ledger"
  onpolicy help rollback

Every command takes --json. Results go to stdout, and all else to stderr.

Exit codes:
  0  done
  1  a failure, a mistake in the command, or a check that did not pass
  2  promote, rollback: the request is on the log, and not yet answered`;

/** Gives a command, and those beneath it, their examples. */
export function addHelp(command: Command, path = ''): void {
  const examples = EXAMPLES[path]?.map((example) => `\n  onpolicy ${path} ${example}`);
  if (examples) command.addHelpText('after', `\nExamples:${examples.join('')}`);
  if (path === '') command.addHelpText('after', OVERVIEW);
  // A usage error repeats the argument that it is about.
  command.configureOutput({ outputError: (text, write) => write(printable(withoutSecrets(text))) });
  for (const beneath of command.commands) addHelp(beneath, `${path} ${beneath.name()}`.trim());
}
