// The part of a cycle that grows with the batch, on episodes too long for the tiny model.
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Pool } from 'undici';
import { Artifacts } from '../../../libs/artifacts/artifacts.js';
import { readConfig } from '../../../libs/model/model.js';
import { readBatch } from '../../../libs/training/batch.js';
import { policyStatus } from '../../demo/cycles.js';
import { POLICY } from '../../tab/scenario.js';
import { check, seconds } from '../benchmark.js';
import { withFolder, withProduct, type Product } from '../product.js';
import { postEvents } from '../traffic/post.js';
import { TabTraffic } from '../traffic/tab-traffic.js';
import { sealingOf, until } from './cohort.js';

/** The model is never run, so its configuration need not fit its weights. */
const WIDER = { vocab_size: 2 ** 18, max_position_embeddings: 2048 };
const FLAGS = ['--only', 'gateway,scorer,rewarder,warehouse,controller'];

export interface Growth {
  episodes: number;
  /** In seconds: from the cohort's last `close` to `batch_sealed`, and the trainer's read of it. */
  sealing: number;
  reading: number;
}

/** Seals one batch of Tab's episodes in a new pipeline, and reads it as the trainer does. */
export function sealAndRead(episodes: number, modelDir: string): Promise<Growth> {
  const policy = { mode: 'train', trainer: 'external', batch: { min_episodes: episodes } } as const;
  return withFolder(async (folder) => {
    const artifacts = { folder: join(folder, 'artifacts') };
    const source = await widen(modelDir, join(folder, 'model'));
    const config = { artifacts, model: { source }, policies: { [POLICY]: policy } };
    const { closed, batch } = await withProduct({ folder, config, flags: FLAGS }, (product) =>
      sendCohort(product, episodes),
    );
    const path = await new Artifacts(artifacts.folder).get(batch);
    const model = await readConfig(source);
    const reading = await seconds(async () => {
      const { examples } = await readBatch(path, model);
      check(examples.length === episodes, `the batch has ${examples.length} rows, not ${episodes}`);
    });
    return { episodes, sealing: (batch.time - closed) / 1000, reading };
  });
}

async function widen(modelDir: string, copy: string): Promise<string> {
  await cp(modelDir, copy, { recursive: true });
  const file = join(copy, 'config.json');
  const config = JSON.parse(await readFile(file, 'utf8')) as object;
  await writeFile(file, JSON.stringify({ ...config, ...WIDER }));
  return copy;
}

async function sendCohort({ url, client }: Product, size: number): ReturnType<typeof sealingOf> {
  const [pool, traffic] = [new Pool(url), new TabTraffic()];
  try {
    const closes: Buffer[] = [];
    while (traffic.sent.episodes < size) {
      const { episodes, lines } = traffic.begin();
      await postEvents(pool, [...lines, traffic.suggestions(episodes), ...closes.splice(0)]);
      closes.push(traffic.closes(episodes));
    }
    // It was sent as fast as it was taken, and such a backlog is not the loop's.
    await client.settle();
    await postEvents(pool, closes);
    await until('the batch', async () => (await policyStatus(client, POLICY)).batches > 0);
    await client.settle();
    return await sealingOf(client, POLICY, { number: 1, size });
  } finally {
    await pool.destroy();
  }
}
