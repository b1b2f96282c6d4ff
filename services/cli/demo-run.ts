import { join } from 'node:path';
import { openArtifacts, type Artifact } from '../../libs/artifacts/artifacts.js';
import type { Client } from '../../libs/client/client.js';
import { artifactSettings } from '../../libs/config/config.js';
import { loadConfig } from '../../libs/config/load.js';
import { InputError } from '../../libs/errors/errors.js';
import { obtainModel } from '../../libs/model/hub.js';
import { packagePath } from '../../libs/package/paths.js';
import { signed } from '../../libs/text/numbers.js';
import { warmStartInWorker } from '../../libs/training/train-in-worker.js';
import { readCorpus } from '../../load-tests/tab/corpus.js';
import { compare, silentShare, type Contender } from '../../load-tests/tab/held-out.js';
import {
  POLICY,
  SAMPLING,
  TabScenario,
  type CheckpointRow,
} from '../../load-tests/tab/scenario.js';
import { CYCLES, HELD_OUT, verdicts, type Table } from './demo-tables.js';
import { downloadBar } from './download-bar.js';
import { createLogger, note, print, ProgressLine } from './terminal.js';
import { talk } from './visit.js';
import { WARM_START_STEPS } from './warm-start.js';

export const SCENARIOS = ['tab', 'tab-shuffled'] as const;

/** A model that is silent less often than this has too few chances to learn when to be. */
const MIN_SILENT_SHARE = 0.05;

export interface DemoOptions {
  scenario: (typeof SCENARIOS)[number];
  cycles: number;
  episodes: number;
  seed: number;
  model?: string;
  data?: string;
  port?: number;
  url?: string;
  json?: boolean;
}

/** One run of the demo, and what it prints. */
export class DemoRun {
  private readonly progress = new ProgressLine();

  constructor(
    private readonly options: DemoOptions,
    private readonly signal: AbortSignal,
  ) {}

  /** Runs a pipeline of its own, then measures what came of it on other files. */
  async inFolder(data: string): Promise<void> {
    const { episodes, seed, model, port = 0 } = this.options;
    const modelDir = await obtainModel(model ?? packagePath('models/tiny-code'), downloadBar());
    const contenders: Contender[] = [{ name: 'base', modelDir }];
    if (model) contenders.push(...(await this.warmStart(modelDir, join(data, 'warm-start'))));
    const source = contenders.at(-1)!.modelDir;

    // The users close each episode themselves. The long window is for a slow model.
    const policy = { window: '1h', batch: { min_episodes: episodes }, training: { seed } };
    const config = loadConfig({
      flags: { data, port, model: { source }, policies: { [POLICY]: policy } },
    });
    const { startPipeline } = await import('../runtime/pipeline.js');
    const pipeline = await startPipeline({ config, logger: createLogger('warn') });
    const live = await talk(pipeline.url, async (client) => {
      await this.play(client);
      return lastPromoted(client);
    }).finally(() => pipeline.stop());

    if (live) {
      const adapterDir = await (await openArtifacts(artifactSettings(config))).get(live);
      await this.holdOut([...contenders, { name: live.checkpoint, modelDir: source, adapterDir }]);
    }
    if (this.options.data) this.say(`To look further: onpolicy status --data ${data}`);
  }

  /** Lets the users work against a pipeline, through its public API alone. */
  async play(client: Client): Promise<void> {
    const { cycles, episodes: episodesPerCycle, seed } = this.options;
    const shuffled = this.options.scenario === 'tab-shuffled';
    await checkUnused(client, episodesPerCycle);
    this.say(
      `The pipeline is at ${client.url}. Its users are simulated: they type source files,`,
      'and accept a suggestion only if the file goes on with it.',
      `Reward: accepted +0.75, rejected -0.25, not shown 0. Temperature ${SAMPLING.temperature}.`,
    );
    if (shuffled) this.say('This is the control: rewards are shuffled among the requests.');

    const settings = { cycles, episodesPerCycle, seed, shuffled };
    const scenario = new TabScenario(client, settings, this.show, this.signal);
    const rows = await this.printRows<CheckpointRow>(CYCLES, scenario.run());

    const refusals = await client.rows<{ name: string; reason: string }>(
      `SELECT coalesce(checkpoint, batch_id) AS name, reason FROM checkpoint_events
       WHERE type IN ('checkpoint_rejected', 'training_failed') ORDER BY position LIMIT ${cycles}`,
    );
    const [first, last] = [signed(rows[0]!.reward), signed(rows.at(-1)!.reward)];
    this.say(
      ...refusals.map(({ name, reason }) => `${name} was not promoted: ${reason}`),
      `Promoted ${rows.length - 1} of ${cycles} checkpoints. Reward went from ${first} to ${last}.`,
      'Never suggesting earns 0. Each ± is a 95% interval.',
    );
  }

  /** Gives nothing for a model that can stay silent already. */
  private async warmStart(modelDir: string, outDir: string): Promise<Contender[]> {
    const { signal } = this;
    const { seed } = this.options;
    const files = readCorpus();
    const silent = await silentShare(modelDir, files, { requests: 128, seed, signal });
    if (silent >= MIN_SILENT_SHARE) return [];

    this.say(
      'This model almost never stays silent, so no reward could teach it when to.',
      `It gets a warm start of ${WARM_START_STEPS} steps first, and the pipeline's base is the result.`,
    );
    const texts = files.map(({ text }) => text);
    await warmStartInWorker({ modelDir, texts, outDir, steps: WARM_START_STEPS, seed }, signal);
    return [{ name: 'warm start', modelDir: outDir }];
  }

  private async holdOut(contenders: Contender[]): Promise<void> {
    const { episodes: requests, seed } = this.options;
    this.say(
      '',
      `Now each answers the same ${requests} requests, from packages that were kept out of training.`,
      "threshold-N shows the base model's N likeliest tokens when they are likely enough.",
    );
    const trial = { requests, seed, signal: this.signal };
    const rows = await compare(contenders, trial, this.show).finally(() => this.progress.clear());
    this.say(...verdicts(await this.printRows(HELD_OUT, rows)));
  }

  private async printRows<Row>(
    table: Table<Row>,
    rows: AsyncIterable<Row> | Iterable<Row>,
  ): Promise<Row[]> {
    const { json } = this.options;
    const printed: Row[] = [];
    if (!json) print(`\n${table.header}`);
    try {
      for await (const row of rows) {
        this.progress.clear();
        print(json ? JSON.stringify(row) : table.lineOf(row));
        printed.push(row);
      }
    } finally {
      this.progress.clear();
    }
    this.say('');
    return printed;
  }

  private readonly show = (activity: string): void => this.progress.show(activity);

  private say(...lines: string[]): void {
    for (const line of lines) (this.options.json ? note : print)(line);
  }
}

async function lastPromoted(
  client: Client,
): Promise<(Artifact & { checkpoint: string }) | undefined> {
  const [live] = await client.rows<Artifact & { checkpoint: string }>(
    `SELECT checkpoint, JSONExtractString(body, 'uri') AS uri,
       JSONExtractString(body, 'content_hash') AS content_hash
     FROM checkpoint_events
     WHERE type = 'checkpoint_published'
       AND checkpoint IN (SELECT checkpoint FROM checkpoint_events WHERE type = 'checkpoint_promoted')
     ORDER BY position DESC LIMIT 1`,
  );
  return live;
}

/** Simulated rewards must never mix with real ones, and a round must fill exactly one batch. */
async function checkUnused(client: Client, episodes: number): Promise<void> {
  const { mode, min_episodes } = (await client.status()).policies.find((p) => p.name === POLICY)!;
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
