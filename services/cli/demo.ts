import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import type { DemoOptions } from './demo-run.js';
import { Screen } from './demo-screen.js';
import { playTab, TAB_SCENARIOS, tabDemo } from './demo-tab.js';
import { integer } from './options.js';
import { interruption } from './terminal.js';
import { talk } from './visit.js';

async function demo(options: DemoOptions): Promise<void> {
  const { url } = options;
  if (options.data && ['log', 'warm-start'].some((part) => existsSync(join(options.data!, part)))) {
    throw new InputError(`${options.data} holds a pipeline already; give the demo a new folder`);
  }
  const run = { options, screen: new Screen(options.json), signal: interruption().signal };
  if (url) return talk(url, (client) => playTab(run, client));
  const data = options.data ?? (await mkdtemp(join(tmpdir(), 'onpolicy-demo-')));
  try {
    await tabDemo(run, data);
    if (options.data) run.screen.say(`To look further: onpolicy status --data ${data}`);
  } finally {
    if (!options.data) await rm(data, { recursive: true, force: true });
  }
}

export function demoCommand(): Command {
  return new Command('demo')
    .description('watch a model learn from simulated users')
    .addOption(
      new Option('--scenario <name>', 'what they do').choices(TAB_SCENARIOS).default('tab'),
    )
    .option('--cycles <n>', 'how many batches to train on', integer(1, 1000), 6)
    .option('--episodes <n>', 'the fewest episodes in a batch', integer(16, 65_536), 1024)
    .option(
      '--seed <n>',
      'seeds the users, the sampling and the trainer',
      integer(0, 2 ** 31 - 1),
      1,
    )
    .option('--model <id|dir>', 'a Hugging Face id or a folder (default: a shipped tiny model)')
    .option('--data <dir>', 'a new folder in which to keep the run (default: a temporary one)')
    .option('--port <n>', 'the port on 127.0.0.1 (default: any free one)', integer(0, 65_535))
    .addOption(
      new Option('--url <url>', 'a running pipeline for the users to work against').conflicts([
        'model',
        'data',
        'port',
      ]),
    )
    .option('--json', 'print each row as a line of JSON')
    .action(demo);
}
