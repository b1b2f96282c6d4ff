// npm run bench -- soak: half an hour of steady load. docs/faults.md has the method.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Client } from '../../libs/client/client.js';
import type { ConfigInput } from '../../libs/config/config.js';
import { packagePath } from '../../libs/package/paths.js';
import { sum } from '../../libs/stats/sum.js';
import { check, whole, type Benchmark, type Print } from '../bench/benchmark.js';
import { withFolder, withProduct, type Product } from '../bench/product.js';
import { paced } from '../bench/traffic/pace.js';
import { trendsOf, type Measure } from './flatness.js';
import { lastingOf, sampleOf } from './samples.js';
import { Traffic, type Sent } from './traffic.js';

const SECONDS = 1800;
const SAMPLES = 180;
const SAMPLES_A_LINE = 12;

const WINDOW_S = 20;
const TIMING = { window: `${WINDOW_S}s`, max_age: '1m' };

/** Ids and the log's entries expire within minutes, so that there is a steady state to be seen. */
const CONFIG: ConfigInput = {
  model: { source: packagePath('models', 'tiny-code') },
  follow_ups: { classifier: 'small' },
  dedup_horizon: '2m',
  log: { retention: '3m' },
  policies: {
    default: { ...TIMING, mode: 'observe' },
    ide: { ...TIMING, mode: 'observe', reward: 'tab' },
    tab: { ...TIMING, mode: 'train', batch: { min_episodes: 128 } },
  },
};

export const bench: Benchmark = (print, scale) =>
  withFolder((folder) =>
    withProduct({ folder, config: CONFIG }, async (product) => {
      const seconds = SECONDS * scale;
      const traffic = new Traffic(product.url);
      const [samples] = await Promise.all([
        watch(product, join(folder, 'data'), seconds, print),
        traffic.run(seconds),
      ]);
      print(`${(product.cpuSeconds() / seconds).toFixed(2)} of a core, trainers aside`);
      const trends = trendsOf(samples);
      for (const { name, thirds, isFlat } of trends) {
        const figures = thirds.map((value) => value.toFixed(1).padStart(8)).join('');
        print(`${name.padEnd(30)}${figures}  ${isFlat === null ? '' : isFlat ? 'flat' : 'GROWS'}`);
      }
      await checkLedger(product.url, traffic.sent, print);
      const judged = trends.filter(({ isFlat }) => isFlat !== null);
      return { ratio: judged.filter(({ isFlat }) => isFlat).length / judged.length };
    }),
  );

async function watch(
  product: Product,
  data: string,
  seconds: number,
  print: Print,
): Promise<Measure[][]> {
  const samples: Measure[][] = [];
  const lasting = lastingOf(product);
  const take = (): Promise<Measure[]> => sampleOf(product, lasting, data);
  await paced({ count: SAMPLES, perSecond: SAMPLES / seconds }, async () => {
    // A trainer may end while it is being looked at.
    const sample = await take().catch(take);
    if (samples.length === 0) print(sample.map(({ name }) => name).join('; '));
    if (samples.push(sample) % SAMPLES_A_LINE !== 0) return;
    print(sample.map(({ value }) => value.toFixed(0).padStart(6)).join(''));
  });
  return samples;
}

async function checkLedger(url: string, sent: Sent, print: Print): Promise<void> {
  const client = new Client(url);
  try {
    await sleep(1000 * (WINDOW_S + 5));
    await client.settle();
    const rows = await client.rows<{ policy: string; episodes: number; reward: number }>(
      `SELECT policy, episodes, reward
       FROM (SELECT policy, sum(episodes) AS episodes FROM ledger WHERE status != 'pending' GROUP BY policy) AS counted
       JOIN (SELECT policy, sumIf(reward, policy != 'default') AS reward FROM episodes GROUP BY policy) AS priced
       USING policy`,
    );
    const found = Object.fromEntries(rows.map(({ policy, ...totals }) => [policy, totals]));
    const difference = `sent ${JSON.stringify(sent)}, but SQL has ${JSON.stringify(found)}`;
    check(isDeepStrictEqual(found, sent), difference);
    const [published] = await client.rows<{ count: number }>(
      "SELECT count() AS count FROM checkpoint_events WHERE type = 'checkpoint_published'",
    );
    const episodes = whole(sum(rows.map(({ episodes }) => episodes)));
    print(`the ledger has all ${episodes} episodes; ${published!.count} checkpoints were trained`);
  } finally {
    await client.close();
  }
}
