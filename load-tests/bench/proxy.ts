// What the proxy adds to a call while the whole embedded pipeline records it, against LiteLLM.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../libs/client/client.js';
import { withWorker, type Worker } from '../../libs/processes/worker.js';
import { sum } from '../../libs/stats/sum.js';
import { check, percentile, whole, type Benchmark, type Print } from './benchmark.js';
import { withFolder, withProduct } from './product.js';
import { makeCases, MODEL, type Case } from './proxy/cases.js';
import { withLiteLlm } from './proxy/litellm.js';
import { Load } from './proxy/load.js';
import type { StubMethods } from './proxy/stub.js';

const FULL_RATE = 500;
/** One that LiteLLM holds with room to spare, so that its figure is not that of a queue. */
const SHARED_RATE = 50;
const TARGET_MS = 5;
const TARGET_TIMES = 10;

const ROUNDS = 3;
const TURN_SECONDS = 10;
/** Short, so that episodes close and are rewarded while calls are timed. */
const WINDOW_MS = 1000;

const STUB = { name: 'stub', entry: 'load-tests/bench/proxy/stub.js' };

type Loads = Record<'direct' | 'onpolicy' | 'litellm', Load>;

interface Added {
  median_ms: number;
  p99_ms: number;
}

/** The ratio is the lesser of the two margins: under the target, and under a tenth of LiteLLM. */
export const bench: Benchmark = (print, scale) =>
  withFolder((folder) =>
    withWorker(STUB, new AbortController().signal, async (stub: Worker<StubMethods>) => {
      const upstream = await stub.call('listen', undefined);
      const config = {
        model: { url: upstream, logprobs_mode: 'processed' } as const,
        policies: { [MODEL]: { window: `${WINDOW_MS}ms` } },
      };
      return withProduct({ folder, config }, ({ url, client }) =>
        withLiteLlm({ folder, upstream }, async (baseline) => {
          const cases = makeCases();
          const loads = {
            direct: new Load(upstream, cases),
            onpolicy: new Load(url, cases),
            litellm: new Load(baseline.url, cases, baseline.headers),
          };
          try {
            const figures = await compare(print, loads, client, scale * TURN_SECONDS);
            await checkRecorded(client, cases, loads.onpolicy.calls);
            print(`all ${whole(loads.onpolicy.calls)} calls are in SQL, with tokens and a reward`);
            return figures;
          } finally {
            await Promise.all(Object.values(loads).map((load) => load.close()));
          }
        }),
      );
    }),
  );

async function compare(
  print: Print,
  loads: Loads,
  client: Client,
  seconds: number,
): Promise<{ ratio: number } & Record<'at_500' | 'at_50' | 'litellm_at_50', Added>> {
  const take = async (name: keyof Loads, rate: number, time: number): Promise<number[]> => {
    const latencies = await loads[name].run(rate, time);
    // What the pipeline has left to do must not slow the next side.
    if (name === 'onpolicy') await sleep(WINDOW_MS + 200).then(() => client.settle());
    return latencies;
  };
  await take('direct', 2 * FULL_RATE, 3);
  await take('onpolicy', FULL_RATE, 10);
  await take('litellm', SHARED_RATE, 6);

  const turnOf = (name: keyof Loads, rate: number, time = seconds) => ({
    name,
    rate,
    time,
    latencies: [] as number[],
  });
  const turns = [
    turnOf('direct', FULL_RATE, seconds / 2),
    turnOf('onpolicy', FULL_RATE),
    turnOf('direct', SHARED_RATE),
    turnOf('onpolicy', SHARED_RATE),
    turnOf('litellm', SHARED_RATE),
  ] as const;
  for (let round = 0; round < ROUNDS; round++) {
    for (const turn of turns) {
      turn.latencies = turn.latencies.concat(await take(turn.name, turn.rate, turn.time));
    }
  }
  for (const { name, rate, latencies } of turns) {
    const [median, p99, most] = [0.5, 0.99, 1].map((at) => percentile(latencies, at).toFixed(2));
    print(
      `${name} at ${rate} a second: median ${median} ms, p99 ${p99} ms, ` +
        `slowest ${most} ms of ${whole(latencies.length)} calls`,
    );
  }

  const added = (through: 1 | 3 | 4, direct: 0 | 2): Added => {
    const gap = (at: number): number =>
      percentile(turns[through].latencies, at) - percentile(turns[direct].latencies, at);
    return { median_ms: gap(0.5), p99_ms: gap(0.99) };
  };
  const [at_500, at_50, litellm_at_50] = [added(1, 0), added(3, 2), added(4, 2)];
  // Noise can bring a difference of two percentiles to nothing, but not the cost of a usual call.
  const costOf = ({ median_ms, p99_ms }: Added): number => Math.max(median_ms, p99_ms);
  const ratio = Math.min(
    TARGET_MS / costOf(at_500),
    litellm_at_50.p99_ms / TARGET_TIMES / costOf(at_50),
  );
  return { ratio, at_500, at_50, litellm_at_50 };
}

async function checkRecorded(client: Client, cases: Case[], calls: number): Promise<void> {
  const [found] = await client.rows<Record<string, number>>(
    `SELECT count() AS calls, sum(arraySum(prompt_tokens)) AS prompt,
       sum(arraySum(completion_tokens)) AS completion, sum(arraySum(logprobs)) AS logprobs,
       (SELECT count() FROM episodes WHERE excluded_reason IS NULL) AS episodes
     FROM inferences`,
  );
  const sent = Array.from({ length: calls }, (_, call) => cases[call % cases.length]!);
  const total = (key: 'promptTokens' | 'completionTokens' | 'logprobs'): number =>
    sum(sent.map((each) => sum(each[key])));
  const expected = {
    calls,
    episodes: calls,
    prompt: total('promptTokens'),
    completion: total('completionTokens'),
    logprobs: total('logprobs'),
  };
  for (const [name, value] of Object.entries(expected)) {
    const isSame = Math.abs(Number(found![name]) - value) < 0.01;
    check(isSame, `${name} in SQL came to ${found![name]}, not ${value}`);
  }
}
