import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { spelledNumber } from '../../libs/text/scalars.js';
import { agentDemo } from './demo/agent.js';
import type { DemoOptions, Run } from './demo/run.js';
import { Screen } from './demo/screen.js';
import { playTab, tabDemo } from './demo/tab.js';
import { teamsDemo } from './demo/teams.js';
import { integer, keyOption } from './options.js';
import { interruption } from './terminal.js';
import { reach } from './visit.js';

interface Scenario {
  demo: (run: Run, data: string) => Promise<void>;
  /** The defaults of `--cycles` and `--episodes`. */
  cycles: number;
  episodes: number;
}

const SCENARIOS = {
  tab: { demo: tabDemo, cycles: 6, episodes: 1024 },
  'tab-shuffled': { demo: tabDemo, cycles: 6, episodes: 1024 },
  agent: { demo: agentDemo, cycles: 4, episodes: 1024 },
  // A flawed reward is given time to be found out. Its run ends when training is halted.
  'broken-calls': { demo: agentDemo, cycles: 10, episodes: 1024 },
  'only-asks': { demo: agentDemo, cycles: 10, episodes: 1024 },
  teams: { demo: teamsDemo, cycles: 1, episodes: 256 },
} satisfies Record<string, Scenario>;

type Flags = Omit<DemoOptions, 'cycles' | 'episodes'> & {
  scenario: keyof typeof SCENARIOS;
  cycles?: number;
  episodes?: number;
  key?: string;
};

function chance(text: string): number {
  const value = spelledNumber(text);
  if (value !== undefined && value >= 0 && value <= 0.5) return value;
  throw new InvalidArgumentError('It must be a number from 0 to 0.5, such as 0.2.');
}

async function demo(flags: Flags): Promise<void> {
  const scenario = SCENARIOS[flags.scenario];
  const { cycles = scenario.cycles, episodes = scenario.episodes, url } = flags;
  const options = { ...flags, cycles, episodes };
  if (options.flip !== undefined && scenario.demo !== teamsDemo) {
    throw new InputError('--flip is for --scenario teams');
  }
  if (options.data && ['log', 'warm-start'].some((part) => existsSync(join(options.data!, part)))) {
    throw new InputError(`${options.data} holds a pipeline already; give the demo a new folder`);
  }
  if ((url || options.model) && scenario.demo !== tabDemo) {
    throw new InputError(
      `the scenario ${options.scenario} brings its own model and pipeline, so it takes no --model or --url`,
    );
  }
  const run = { options, screen: new Screen(options.json), signal: interruption().signal };
  if (url) return reach({ url, key: flags.key }, (client) => playTab(run, client));
  const data = options.data ?? (await mkdtemp(join(tmpdir(), 'onpolicy-demo-')));
  try {
    await scenario.demo(run, data);
    if (options.data) run.screen.say(`To look further: onpolicy status --data ${data}`);
  } finally {
    if (!options.data) await rm(data, { recursive: true, force: true });
  }
}

export function demoCommand(): Command {
  return new Command('demo')
    .description('watch a model learn from simulated users')
    .addOption(
      new Option(
        '--scenario <name>',
        'autocomplete and its control, an editing agent under a sound reward and two flawed ones, or two teams of opposite tastes',
      )
        .choices(Object.keys(SCENARIOS))
        .default('tab'),
    )
    .option(
      '--cycles <n>',
      'the most batches to train on (default: 6 for tab, 4 for agent, 10 for a flawed reward, 1 for each of the teams)',
      integer(1, 1000),
    )
    .option(
      '--episodes <n>',
      'the fewest episodes in a batch (default: 1024, and 256 for teams)',
      integer(16, 65_536),
    )
    .option(
      '--flip <share>',
      'for teams: the share of the feedback that is flipped (default: 0)',
      chance,
    )
    .option(
      '--seed <n>',
      'seeds the users, the sampling and the trainer',
      integer(0, 2 ** 31 - 1),
      1,
    )
    .option('--model <id|dir>', 'for tab: a Hugging Face id or a folder (default: a tiny model)')
    .option('--data <dir>', 'a new folder in which to keep the run (default: a temporary one)')
    .option('--port <n>', 'the port on 127.0.0.1 (default: any free one)', integer(0, 65_535))
    .addOption(
      new Option(
        '--url <url>',
        'a running pipeline for the users of a tab scenario to work against',
      ).conflicts(['model', 'data', 'port', 'stay']),
    )
    .addOption(keyOption())
    .option('--stay', 'keep the pipeline and its console up afterwards, until Ctrl-C')
    .option('--json', 'print each row as a line of JSON')
    .action(demo);
}
