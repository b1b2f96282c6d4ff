import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { timeLimit } from '../../libs/sandbox/settings.js';
import { SIDES } from '../../libs/tasks/feature.js';
import { FORMS } from '../../libs/tasks/making/wording.js';
import { makeTasks, type Made, type Order, type Rejection } from '../../libs/tasks/making/make.js';
import { counted } from '../../libs/text/numbers.js';
import { configOf } from './configured.js';
import { integer } from './options.js';
import { interruption, note, print, printJson, printTable, ProgressLine } from './terminal.js';

type TasksOptions = Omit<Order, 'repository'> & { config?: string; json?: boolean };

const REASONS: Record<Rejection, string> = {
  too_small: 'smaller than --min-size',
  answer_found: 'its code is elsewhere in the workspace too',
  untested: 'no test fails without it',
  trivial: 'an empty body passes',
  breaks_most: 'most tests fail without it',
  hangs: 'the tests do not end without it',
  flaky: 'the tests gave other results the next time',
  both_sides: 'it has been a gate task and a training task',
};

async function run(repository: string, options: TasksOptions): Promise<void> {
  const config = configOf(options);
  const progress = new ProgressLine();
  progress.show('Copying the repository and running its tests');
  const made = await makeTasks({ ...options, repository }, config, {
    signal: interruption().signal,
    onProgress: (tried, total, kept) =>
      progress.show(`Deleting each of ${counted(total, 'function')}, ${tried} tried, ${kept} kept`),
  }).finally(() => progress.clear());
  if (options.json) printJson(made);
  else show(made, options.out);
  const empty = SIDES.filter((side) => made[side] === 0);
  if (empty.length === 1)
    note(`${empty[0]!}.jsonl has no task, so leave it out of the configuration.`);
  if (empty.length < SIDES.length) return;
  const isUntested = made.rejected.some(({ reason }) => reason === 'untested');
  const hint = isUntested ? ' Do the tests import an installed copy, or a build?' : '';
  note(`No task was made, so nothing was written.${hint}`);
  process.exitCode = 1;
}

function show(made: Made, out: string): void {
  for (const { path, cause } of made.unparsed) note(`${path} was passed over: ${cause}`);
  const { tests, flaky_tests: flaky, failing_tests: failing } = made;
  print(`$ ${made.command}`);
  print(
    `Tests: ${tests} pass. ${failing.length} fail and ${flaky.length} are flaky, and are ignored.\n`,
  );
  const rejected = Object.entries(REASONS).map(([reason, words]): [number, string] => [
    made.rejected.filter((each) => each.reason === reason).length,
    `left out: ${words}`,
  ]);
  const rest = made.functions - made.gate - made.train - made.rejected.length;
  const rows: [number, string][] = [
    [made.train, join(out, 'train.jsonl')],
    [made.gate, join(out, 'gate.jsonl')],
    ...rejected,
    [rest, 'left out: past --limit'],
  ];
  printTable(
    ['functions', ''],
    rows.filter(([count]) => count > 0),
  );
}

function share(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('It must be a number from 0 to 1.');
}

function limit(text: string): number {
  const ms = timeLimit.safeParse(text).data;
  if (ms !== undefined) return ms;
  throw new InvalidArgumentError('It must be a duration such as 90s, of at most 24h.');
}

const more = (path: string, earlier: string[]): string[] => [...earlier, path];
const paths = (flags: string, description: string): Option =>
  new Option(flags, `${description}; may be repeated`).argParser(more).default([], 'none');

export function tasksCommand(): Command {
  return new Command('tasks')
    .description('make gate and training tasks by deleting functions that tests need')
    .argument('<repository>', 'a JavaScript, TypeScript or Python folder; it is only read')
    .requiredOption('--test <command>', 'runs its tests, such as "pytest" or "npm test"')
    .requiredOption('--out <dir>', 'outside the repository; use the same one for later commits')
    .option('--config <file>', 'a YAML file of settings, for its sandbox')
    .addOption(
      new Option('--form <form>', 'a chat with tools, or one completion')
        .choices(FORMS)
        .default('chat'),
    )
    .option('--gate-share <share>', "of the functions that are the gate's", share, 0.3)
    .option('--min-size <n>', 'of a body, in characters of code', integer(1, 1e6), 40)
    .addOption(paths('--only <path>', 'delete only from this file or folder'))
    .addOption(paths('--keep <path>', 'copy this although it is ignored or looks built'))
    .option('--limit <n>', 'stop at this many tasks', integer(1, 1e6))
    .addOption(
      new Option('--timeout <duration>', 'for a run of the original tests')
        .argParser(limit)
        .default(600_000, '10m'),
    )
    .option('--jobs <n>', 'test runs at once', integer(1, 256), availableParallelism())
    .option('--json', 'print JSON')
    .action(run);
}
