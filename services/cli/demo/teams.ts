import type { Client } from '../../../libs/client/client.js';
import { packagePath } from '../../../libs/package/paths.js';
import { percent } from '../../../libs/text/numbers.js';
import {
  foundingEpisodes,
  NEW_TEAM,
  POLICY,
  REWARD,
  TeamsScenario,
  unseenTasks,
} from '../../../load-tests/teams/scenario.js';
import { LOGGERS, TEAMS } from '../../../load-tests/teams/teams.js';
import { configure, describeConsole, recount, withPipeline, type Run } from './run.js';
import { TEAM_GAINS } from './tables.js';

const HOLDBACK = 0.25;

/** Stronger than the defaults, so that one batch is enough. */
const TRAINING = {
  learning_rate: 0.001,
  steps_per_batch: 32,
  lora_rank: 32,
  lora_alpha: 32,
  clip_ratio: 0.8,
};

/** Its estimate would load the model once more for each candidate, and the canary measures the same. */
const GATE = { off_policy: { max_episodes: 0 } };

/** The shared checkpoint does without a canary. Latency says nothing while a trainer has the processor. */
const CANARY = { ramp: [], margins: { reward: 0.1, latency: 'off' as const } };

export async function teamsDemo(run: Run, data: string): Promise<void> {
  const source = packagePath('models/tiny-agent');
  const scope_adapters = {
    min_episodes: foundingEpisodes(run.options.episodes),
    holdback: HOLDBACK,
  };
  const settings = {
    reward: REWARD,
    training: TRAINING,
    gate: GATE,
    canary: CANARY,
    scope_adapters,
  };
  const config = configure(run.options, { data, source }, POLICY, settings);
  await withPipeline(run, config, (client) => play(run, client));
}

async function play(run: Run, client: Client): Promise<void> {
  const { options, screen, signal } = run;
  const { cycles, episodes, seed, flip = 0 } = options;
  const wishes = TEAMS.map((team) => `${team} wants ${LOGGERS[team]}`).join(', and ');
  screen.say(
    `The pipeline is at ${client.url}. Its users are simulated: two teams ask for the same`,
    `log lines. ${wishes}, and neither says so.`,
    `Reward: 1 for a thumb up, 0 for a thumb down. ${percent(flip)} of thumbs are flipped at random.`,
    describeConsole(run, client),
    '',
  );
  const plan = { policy: POLICY, cycles, episodes, seed, flip };
  const scenario = new TeamsScenario(plan, { client, onProgress: screen.show, signal });
  const shared = await scenario.trainShared();
  screen.say(
    ...(await recount(client, POLICY)),
    `After a batch from both teams, the shared checkpoint is ${shared}.`,
  );
  await scenario.found();
  screen.say(
    `Each team now has a policy. ${percent(HOLDBACK)} of its conversations stay on ${shared}.`,
  );

  const rows = await scenario.trainTeams(shared);
  for (const { team, policy, live } of rows) {
    screen.say(...(await recount(client, policy)), `${team} is served ${live}.`);
  }
  screen.say('', `On ${unseenTasks(episodes)} unseen tasks a team:`);
  await screen.printRows(TEAM_GAINS, rows);
  screen.say(
    'Each interval is a 95% one, over conversations. "Wanted" is before any thumb is flipped.',
  );
  const checkpoints = await scenario.welcome();
  screen.record({ new_team: NEW_TEAM, checkpoints });
  screen.say(`A new team is served ${checkpoints.join(' and ')}.`);
}
