// Each of the console's queries over ten million episodes, through the running product.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts } from '../../infra/free-ports.js';
import { LmdbLog } from '../../libs/log/lmdb-log.js';
import { toMessage } from '../../libs/log/topics.js';
import { select } from '../../libs/warehouse/select.js';
import { warehouseSettings } from '../../libs/warehouse/settings.js';
import { settle } from '../../libs/warehouse/settling.js';
import { connect } from '../../libs/warehouse/warehouse.js';
import { check, percentile, seconds, whole, type Benchmark, type Print } from './benchmark.js';
import { withFolder, withProduct } from './product.js';
import { consoleCases, sealerCases, type Stage } from './queries/cases.js';
import { append, disturb } from './queries/fill.js';
import { agrees, createReleasedViews } from './queries/released.js';
import { releaseEvents } from './queries/releases.js';
import { HISTORY_MS, type History } from './queries/traffic.js';

const EPISODES = 10_000_000;
const TARGET_MS = 500;
const ROUNDS = 5;
/** These arrive before each round, so that no round finds everything settled. */
const ROUND_EPISODES = 2000;

/** The controller and the evaluator would end the canary. */
const FLAGS = ['--only', 'gateway,scorer,rewarder,warehouse'];

export const bench: Benchmark = (print, scale) =>
  withFolder(async (folder) => {
    const history = { episodes: Math.round(EPISODES * scale), start: Date.now() - HISTORY_MS };
    check(history.episodes >= 20 * ROUNDS * ROUND_EPISODES, 'the scale is below 0.02');
    await logReleases(join(folder, 'data', 'log'), history);
    const [port] = await freePorts(1);
    const settings = { port: port!, password: randomUUID() };
    return withProduct(
      { folder, config: { warehouse: settings }, flags: FLAGS },
      async ({ client: product }) => {
        const warehouse = connect(
          warehouseSettings.parse({ ...settings, url: `http://127.0.0.1:${port}` }),
        );
        try {
          const stage = { product, warehouse, history };
          await fill(stage, print);
          return await measure(stage, print);
        } finally {
          await warehouse.close();
        }
      },
    );
  });

async function logReleases(folder: string, history: History): Promise<void> {
  const log = await LmdbLog.open({ folder });
  const events = ['default', 'tab'].flatMap((policy) => releaseEvents(history, policy));
  await log.append(events.map((event) => toMessage(event))).finally(() => log.close());
}

async function fill({ product, warehouse, history }: Stage, print: Print): Promise<void> {
  await product.rows('SELECT 1');
  const end = history.episodes - ROUNDS * ROUND_EPISODES;
  const filling = await seconds(async () => {
    await append(warehouse, history, { first: 0, end });
    await disturb(warehouse, history);
  });
  // The product would get to it by itself, after a rest of up to two minutes.
  const settling = await seconds(() => settle(warehouse));
  while ((await select(warehouse, 'SELECT 1 FROM system.merges')).length > 0) await sleep(500);
  const [stored] = await select<{ parts: number }>(
    warehouse,
    "SELECT count() AS parts FROM system.parts WHERE active AND table = 'raw_rewards_by_arrival'",
  );
  print(
    `${whole(history.episodes)} episodes in ${stored!.parts} parts: ` +
      `filled in ${whole(filling)} s, settled in ${whole(settling)} s`,
  );
}

async function measure(stage: Stage, print: Print): ReturnType<Benchmark> {
  const { warehouse, history } = stage;
  const pages = await consoleCases(stage);
  const runs = [...pages, ...sealerCases(stage)].map((one) => ({
    ...one,
    times: [] as number[],
  }));
  const answers = new Map<string, unknown>();
  for (let left = ROUNDS; left > 0; left--) {
    const first = history.episodes - left * ROUND_EPISODES;
    await append(warehouse, history, { first, end: first + ROUND_EPISODES });
    for (const run of runs)
      run.times.push(await seconds(async () => answers.set(run.name, await run.ask())));
  }

  await createReleasedViews(warehouse);
  const medians: Record<string, number> = {};
  for (const { name, times, expected } of runs) {
    const answer = answers.get(name);
    const took = await seconds(async () => {
      const right = await expected();
      const both = `${JSON.stringify(answer)}, not ${JSON.stringify(right)}`;
      check(agrees(answer, right), `${name} gave ${both}`);
    });
    medians[name] = Math.round(1000 * percentile(times, 0.5));
    print(
      `${name.padEnd(34)}${`${medians[name]}`.padStart(5)} ms, checked in ${whole(1000 * took)} ms`,
    );
  }
  const slowest_ms = Math.max(...pages.map(({ name }) => medians[name]!));
  const figures = { episodes: history.episodes, slowest_ms, median_ms: medians };
  return { ratio: Number((TARGET_MS / slowest_ms).toFixed(2)), ...figures };
}
