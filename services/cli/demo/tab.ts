import { join } from 'node:path';
import { openArtifacts, type Artifact } from '../../../libs/artifacts/artifacts.js';
import type { Client } from '../../../libs/client/client.js';
import { artifactSettings } from '../../../libs/config/config.js';
import { InputError } from '../../../libs/errors/errors.js';
import { obtainModel } from '../../../libs/model/hub.js';
import { packagePath } from '../../../libs/package/paths.js';
import { signed } from '../../../libs/text/numbers.js';
import { warmStartInWorker } from '../../../libs/training/train-in-worker.js';
import { policyStatus } from '../../../load-tests/demo/cycles.js';
import { readCorpus } from '../../../load-tests/tab/corpus.js';
import { compare, silentShare, type Contender } from '../../../load-tests/tab/held-out.js';
import { POLICY, SAMPLING, TabScenario } from '../../../load-tests/tab/scenario.js';
import {
  configure,
  describeCanary,
  describeConsole,
  recount,
  withPipeline,
  type Run,
} from './run.js';
import { HELD_OUT, TAB_CYCLES, verdicts } from './tables.js';
import { downloadBar } from '../download-bar.js';
import { WARM_START_STEPS } from '../warm-start.js';

/** A model that is silent less often than this has too few chances to learn when to be. */
const MIN_SILENT_SHARE = 0.05;

/** Runs a pipeline of its own, then measures what came of it on other files. */
export async function tabDemo(run: Run, data: string): Promise<void> {
  const { model } = run.options;
  const modelDir = await obtainModel(model ?? packagePath('models/tiny-code'), downloadBar());
  const contenders: Contender[] = [{ name: 'base', modelDir }];
  if (model) contenders.push(...(await warmStart(run, modelDir, join(data, 'warm-start'))));
  const source = contenders.at(-1)!.modelDir;

  const config = configure(run.options, { data, source }, POLICY);
  const play = (client: Client) => playTab(run, client).then(() => liveArtifact(client));
  await withPipeline(run, config, play, async (live) => {
    if (!live) return;
    const adapterDir = await (await openArtifacts(artifactSettings(config))).get(live);
    await holdOut(run, [...contenders, { name: live.checkpoint, modelDir: source, adapterDir }]);
  });
}

/** Lets the users work against a pipeline, through its public API alone. */
export async function playTab(run: Run, client: Client): Promise<void> {
  const { options, screen, signal } = run;
  const { cycles, episodes, seed } = options;
  const shuffled = options.scenario === 'tab-shuffled';
  if (options.url) await checkOperable(client);
  await checkUnused(client, episodes);
  screen.say(
    `The pipeline is at ${client.url}. Its users are simulated: they type source files,`,
    'and accept a suggestion only if the file goes on with it.',
    `Reward: accepted +0.75, rejected -0.25, not shown 0. Temperature ${SAMPLING.temperature}.`,
    ...(options.url ? [] : describeCanary()),
  );
  if (shuffled) screen.say('This is the control: rewards are shuffled among the requests.');
  screen.say(describeConsole(run, client));

  const plan = { policy: POLICY, cycles, episodes, seed, shuffled };
  const scenario = new TabScenario(plan, { client, onProgress: screen.show, signal });
  const rows = await screen.printRows(TAB_CYCLES, scenario.run());

  const [first, last] = [signed(rows[0]!.reward), signed(rows.at(-1)!.reward)];
  screen.say(
    ...(await recount(client, POLICY)),
    `Promoted ${rows.length - 1} of ${cycles} checkpoints. Reward went from ${first} to ${last}.`,
    'Never suggesting earns 0. Each ± is a 95% interval.',
  );
}

/** Gives nothing for a model that can stay silent already. */
async function warmStart(run: Run, modelDir: string, outDir: string): Promise<Contender[]> {
  const { options, screen, signal } = run;
  const { seed } = options;
  const files = readCorpus();
  const silent = await silentShare(modelDir, files, { requests: 128, seed, signal });
  if (silent >= MIN_SILENT_SHARE) return [];

  screen.say(
    'This model almost never stays silent, so no reward could teach it when to.',
    `It gets a warm start of ${WARM_START_STEPS} steps first, and the pipeline's base is the result.`,
  );
  const texts = files.map(({ text }) => text);
  await warmStartInWorker({ modelDir, texts, outDir, steps: WARM_START_STEPS, seed }, signal);
  return [{ name: 'warm start', modelDir: outDir }];
}

async function holdOut({ options, screen, signal }: Run, contenders: Contender[]): Promise<void> {
  const { episodes: requests, seed } = options;
  screen.say(
    '',
    `Now each answers the same ${requests} requests, from packages that were kept out of training.`,
    "threshold-N shows the base model's N likeliest tokens when they are likely enough.",
  );
  const rows = await compare(contenders, { requests, seed, signal }, screen.show);
  screen.say(...verdicts(await screen.printRows(HELD_OUT, rows)));
}

async function liveArtifact(
  client: Client,
): Promise<(Artifact & { checkpoint: string }) | undefined> {
  const { live } = await policyStatus(client, POLICY);
  const [artifact] = await client.rows<Artifact & { checkpoint: string }>(
    `SELECT checkpoint, JSONExtractString(body, 'uri') AS uri,
       JSONExtractString(body, 'content_hash') AS content_hash
     FROM checkpoint_events WHERE type = 'checkpoint_published' AND checkpoint = '${live}'`,
  );
  return artifact;
}

/** The demo ends with an operator's act. A dry run of one finds a weaker key before the policy is used. */
async function checkOperable(client: Client): Promise<void> {
  await client.exclude(POLICY, { since: 0, until: 1, reason: 'a trial', dry_run: true });
}

/** Simulated rewards must never mix with real ones, and the users must know what fills a batch. */
async function checkUnused(client: Client, episodes: number): Promise<void> {
  const { mode, min_episodes } = await policyStatus(client, POLICY);
  const used = await client.rows(`SELECT 1 FROM ledger WHERE policy = '${POLICY}'`);
  if (used.length > 0)
    throw new InputError(`the policy ${POLICY} at ${client.url} has episodes already`);
  if (mode !== 'release' || min_episodes !== episodes) {
    throw new InputError(
      `the policy ${POLICY} needs mode release and batch.min_episodes ${episodes} (see --episodes), ` +
        `but has ${mode} and ${min_episodes}`,
    );
  }
}
