// A backlog of agent episodes, from the log to queryable rewards, against ClickHouse alone.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { withWorker, type Worker } from '../../libs/processes/worker.js';
import { median } from '../../libs/stats/median.js';
import { check, seconds, whole, type Benchmark } from './benchmark.js';
import { CALLS, INFERENCE_TOKENS, writeAgentLog } from './ingest/agent-log.js';
import type { BareMethods } from './ingest/bare-worker.js';
import { withFolder, withProduct } from './product.js';
import { checkTotals, type Totals } from './traffic/totals.js';

const ROUND_TOKENS = 2e8;
/** Timed once, with no baseline. */
const LONG_TOKENS = 1e9;
const EPISODE_TOKENS = CALLS * INFERENCE_TOKENS;
const ROUNDS = 3;
const BARE = { name: 'baseline', entry: 'load-tests/bench/ingest/bare-worker.js' };

interface Timing {
  seconds: number;
  cpu_seconds: number;
}

export const bench: Benchmark = async (print, scale) => {
  const episodesOf = (tokens: number): number => Math.ceil((scale * tokens) / EPISODE_TOKENS);
  const episodes = episodesOf(ROUND_TOKENS);
  const tokens = episodes * EPISODE_TOKENS;
  const rounds: Record<'ours' | 'bare', Timing>[] = [];
  while (rounds.length < ROUNDS) {
    const { ours, bare } = await withFolder((folder) => race(folder, episodes));
    print(`${whole(tokens)} tokens: ours ${describe(ours)}; bare ClickHouse ${describe(bare)}`);
    rounds.push({ ours, bare });
  }
  const ours = median(rounds.map(({ ours }) => ours.seconds));
  const bare = median(rounds.map(({ bare }) => bare.seconds));
  print(`medians: ours ${whole(tokens / ours)} tokens a second, bare ${whole(tokens / bare)}`);

  const many = episodesOf(LONG_TOKENS);
  const long = await withFolder(async (folder) =>
    drain(folder, await writeAgentLog(join(folder, 'data'), many)),
  );
  print(`${whole(many * EPISODE_TOKENS)} tokens: ours ${describe(long)}`);
  return { ratio: bare / ours, seconds: ours, bare_seconds: bare, long_seconds: long.seconds };
};

const describe = ({ seconds, cpu_seconds }: Timing): string =>
  `${seconds.toFixed(1)} s (${cpu_seconds.toFixed(1)} s of CPU)`;

async function race(folder: string, episodes: number): Promise<Record<'ours' | 'bare', Timing>> {
  const totals = await writeAgentLog(join(folder, 'data'), episodes);
  const bare = await withWorker(
    BARE,
    new AbortController().signal,
    async (worker: Worker<BareMethods>) => {
      await worker.call('prepare', folder);
      return worker.call('load', folder);
    },
  );
  check(bare.tokens === totals.tokens, 'bare ClickHouse holds other tokens than the log');
  for (const name of ['avro', 'bare']) await rm(join(folder, name), { recursive: true });
  return { ours: await drain(folder, totals), bare };
}

/** The clock runs from when it listens, which is within a turn of its first read. */
function drain(folder: string, totals: Totals): Promise<Timing> {
  return withProduct({ folder }, async (product) => {
    const { client } = product;
    const cpu = product.cpuSeconds();
    const timing = {
      seconds: await seconds(() => client.settle()),
      cpu_seconds: product.cpuSeconds() - cpu,
    };
    await checkTotals(client, totals);
    return timing;
  });
}
