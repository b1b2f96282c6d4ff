import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { Client } from '../libs/client/client.js';
import type { CheckpointPublished } from '../libs/records/types.js';
import { startOnpolicy } from './cli.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { scratchFolder } from './scratch.js';

const STEPS = 128;
// The served logprobs are made up, hence the tolerance.
const training = { steps_per_batch: STEPS, learning_rate: 1e-4, max_logprob_gap: 100 };
const config = join(scratchFolder(), 'onpolicy.yaml');
const tab = { mode: 'train', gate: { max_kl: 1000 }, batch: { min_episodes: STEPS }, training };
writeFileSync(config, JSON.stringify({ policies: { tab } }));

const events = Array.from({ length: STEPS }, (_, at) =>
  completion(`e${at}`, at % 3 ? 'rejected' : 'accepted', { prompt_tokens: [at, 6, 7] }),
).flat();

/** One life of the pipeline, which ends with `kill -9`. */
async function live<T>(data: string, during: (client: Client) => Promise<T>): Promise<T> {
  const { url, end } = await startOnpolicy(
    '--data',
    data,
    '--config',
    config,
    '--model',
    TINY_CODE,
  );
  const client = new Client(url);
  try {
    return await during(client);
  } finally {
    await Promise.all([end('SIGKILL'), client.close()]);
  }
}

/** From the table, since the view would hide a second answer. */
const published = (client: Client) =>
  eventually(async () => {
    const rows = await client.rows<{ type: string; body: string }>(
      `SELECT type, body FROM raw_checkpoint_events FINAL
       WHERE JSONExtractString(body, 'check') IN ('', 'gate') ORDER BY log_offset`,
    );
    expect(rows.map(({ type }) => type)).toEqual([
      'batch_sealed',
      'checkpoint_published',
      'checkpoint_evaluated',
    ]);
    return JSON.parse(rows[1]!.body) as CheckpointPublished;
  });

it('a trainer that is killed takes up its last step, and publishes the same checkpoint once', async () => {
  const unbroken = await live(scratchFolder(), (client) =>
    client.send(events).then(() => published(client)),
  );

  const data = scratchFolder();
  const saved = join(data, 'artifacts', '.progress', 'tab', 'last-step');
  const lastStep = () => (existsSync(saved) ? readFileSync(saved, 'base64') : '');
  await live(data, async (client) => {
    await client.send(events);
    await eventually(async () => {
      const { policies } = await client.status();
      expect(policies.find(({ name }) => name === 'tab')!.phase).toBe('training');
    });
  });
  for (let kill = 0; kill < 2; kill++) {
    const before = lastStep();
    await live(data, () => eventually(() => expect(lastStep() === before).toBe(false)));
  }
  const resumed = await live(data, published);

  expect(resumed.content_hash).toBe(unbroken.content_hash);
  expect(resumed.diagnostics).toMatchObject({ steps: STEPS, loss: unbroken.diagnostics.loss });
  expect(resumed.diagnostics.resumed_steps).toBeGreaterThan(1);
  expect(await live(data, published)).toEqual(resumed);
  expect(existsSync(saved)).toBe(false);
});
