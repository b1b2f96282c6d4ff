// The loop's own overhead: from a closed cohort to the first step, and from a verdict to serving.
import { batchSettings } from '../../libs/batches/settings.js';
import { packagePath } from '../../libs/package/paths.js';
import { median } from '../../libs/stats/median.js';
import { POLICY } from '../tab/scenario.js';
import { whole, type Benchmark, type Print } from './benchmark.js';
import { sealAndRead, type Growth } from './cycle/growth.js';
import { Loop, type Timing } from './cycle/loop.js';
import { withFolder, withProduct } from './product.js';
import { EPISODES_PER_REQUEST } from './traffic/tab-traffic.js';

const TARGET_SECONDS = 5;
const CYCLES = 5;
const MODEL = packagePath('models', 'tiny-code');
const BATCH = batchSettings.parse({}).min_episodes;
/** From about the default `min_episodes` to about the default `max_episodes`. */
const LONG_BATCHES = [2000, 16_000, 64_000];

const overheadOf = ({ sealing, starting, serving }: Timing): number => sealing + starting + serving;

const describe = (times: Record<string, number>): string =>
  Object.entries(times)
    .map(([name, time]) => `${name} ${time.toFixed(2)} s`)
    .join(', ');

export const bench: Benchmark = async (print, scale) => {
  const timings = await runCycles(print, Math.ceil(scale * CYCLES));
  const overhead_seconds = median(timings.map(overheadOf));
  print(`median for ${whole(BATCH)} episodes: ${describe({ overhead: overhead_seconds })}`);

  const growth: Growth[] = [];
  for (const size of LONG_BATCHES) {
    const requests = Math.ceil((Math.min(scale, 1) * size) / EPISODES_PER_REQUEST);
    growth.push(await sealAndRead(requests * EPISODES_PER_REQUEST, MODEL));
    const { episodes, ...times } = growth.at(-1)!;
    print(`${whole(episodes)} episodes of 1,024 tokens: ${describe(times)}`);
  }
  return { ratio: TARGET_SECONDS / overhead_seconds, overhead_seconds, growth };
};

function runCycles(print: Print, cycles: number): Promise<Timing[]> {
  // A canary waits for users, and that is no overhead.
  const config = { model: { source: MODEL }, policies: { [POLICY]: { canary: { ramp: [] } } } };
  return withFolder((folder) =>
    withProduct({ folder, config }, async ({ client }) => {
      const loop = new Loop(client, BATCH);
      const timings: Timing[] = [];
      for (let number = 1; number <= cycles; number++) {
        const timing = await loop.cycle(number);
        timings.push(timing);
        print(`cycle ${number}: ${describe({ overhead: overheadOf(timing), ...timing })}`);
      }
      return timings;
    }),
  );
}
