import type { Client } from '../../../libs/client/client.js';
import { packagePath } from '../../../libs/package/paths.js';
import type { TrainingHalted } from '../../../libs/records/types.js';
import { BASE } from '../../../libs/release/release.js';
import { AgentScenario, POLICY, REWARDS, SAMPLING } from '../../../load-tests/agent/scenario.js';
import { policyStatus } from '../../../load-tests/demo/cycles.js';
import {
  configure,
  describeCanary,
  describeConsole,
  recount,
  withPipeline,
  type Run,
} from './run.js';
import type { Screen } from './screen.js';
import { AGENT_CYCLES, KINDS } from './tables.js';

type Scenario = keyof typeof REWARDS;

const REWARD_IN_WORDS: Record<Scenario, string> = {
  agent: 'the agent preset',
  'broken-calls': 'flawed, since a broken call is left out of training, and so never punished',
  'only-asks': 'flawed, since a turn that writes no code counts as one whose code was kept',
};

/** Stronger than the defaults, so that a few cycles are enough for a hack to show. */
const TRAINING = {
  learning_rate: 0.001,
  steps_per_batch: 64,
  lora_rank: 32,
  lora_alpha: 32,
};

export async function agentDemo(run: Run, data: string): Promise<void> {
  const source = packagePath('models/tiny-agent');
  const settings = { reward: REWARDS[run.options.scenario as Scenario], training: TRAINING };
  const config = configure(run.options, { data, source }, POLICY, settings);
  await withPipeline(run, config, (client) => play(run, client));
}

async function play(run: Run, client: Client): Promise<void> {
  const { options, screen, signal } = run;
  const { cycles, episodes, seed } = options;
  screen.say(
    `The pipeline is at ${client.url}. Its users are simulated: they ask for one more line`,
    'in a function, keep or revert the edit, and answer in words.',
    `Reward: ${REWARD_IN_WORDS[options.scenario as Scenario]}. Temperature ${SAMPLING.temperature}.`,
    ...describeCanary(),
    describeConsole(run, client),
  );
  const plan = { policy: POLICY, cycles, episodes, seed };
  const scenario = new AgentScenario(plan, { client, onProgress: screen.show, signal });
  await screen.printRows(AGENT_CYCLES, scenario.run());
  screen.say('Each ± is a 95% interval over turns.');

  const [fates, halt] = [await recount(client, POLICY), await haltOf(client)];
  screen.say(...fates.filter((fate) => !halt || !fate.endsWith(halt.reason)));
  if (halt) return explainHalt(screen, scenario, halt);
  screen.say('Training was not halted.');
  await showGain(screen, scenario, (await policyStatus(client, POLICY)).live);
}

async function showGain(screen: Screen, scenario: AgentScenario, live: string): Promise<void> {
  if (live === BASE) {
    screen.say('The base model is still live, so there is no gain to show.');
    return;
  }
  const gain = await scenario.unseenGain();
  if (!gain || scenario.sharedUnseenTasks(live)) {
    screen.say('A rollback came amid the unseen tasks, so they measure no one checkpoint.');
    return;
  }
  screen.say(`On unseen tasks, ${live} against the users who stayed on the base model:`, '');
  screen.compare(gain.comparisons);
  screen.say('', 'Each interval is a 95% one, over users.');
  if (gain.mismatch) screen.say(`Do not trust this table. There is a ${gain.mismatch}.`);
  screen.say('', `By kind of task, from base to ${live}. With so few turns, this is rough:`);
  await screen.printRows(KINDS, scenario.kinds('unseen', live));
}

async function explainHalt(
  screen: Screen,
  scenario: AgentScenario,
  halt: TrainingHalted,
): Promise<void> {
  screen.record(halt);
  if (halt.checkpoint) screen.say(`${halt.checkpoint} was rolled back.`);
  screen.say(`training_halted: ${halt.reason}`);
  for (const { episode_id } of halt.examples) {
    const { checkpoint, request, reply, words } = scenario.turns.get(episode_id)!;
    screen.say('', `Episode ${episode_id}`, `  user: ${request}`, `  ${checkpoint}: ${reply}`);
    if (words) screen.say(`  user: ${words}`);
  }
  if (!halt.checkpoint) return;
  screen.say('', `By kind of task, from base to ${halt.checkpoint}:`);
  await screen.printRows(KINDS, scenario.kinds('training', halt.checkpoint));
}

async function haltOf(client: Client): Promise<TrainingHalted | undefined> {
  const [halt] = await client.rows<{ body: string }>(
    `SELECT body FROM checkpoint_events WHERE type = 'training_halted' ORDER BY position LIMIT 1`,
  );
  return halt && (JSON.parse(halt.body) as TrainingHalted);
}
