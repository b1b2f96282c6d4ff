// Faults of the model's processes and of the artifacts, in one release cycle of the shipped model.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import type { ConfigInput } from '../libs/config/config.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { mayMount, onLinux, smallDisk, startVictim, type Victim } from './faults.js';
import { LONG } from './long.js';
import { TINY_CODE } from './model-fixtures.js';
import { outsideTrainer } from './outside-trainer.js';
import { migratedFolder, scratchFolder } from './scratch.js';

const EPISODES = 16;

let victim: Victim;

function settings(): ConfigInput & { data: string } {
  const data = scratchFolder();
  migratedFolder(join(data, 'warehouse'));
  const tab = {
    ...{ batch: { min_episodes: EPISODES }, gate: { max_kl: 1000 }, canary: { ramp: [] } },
    // The served logprobs are made up, hence the tolerance.
    training: { steps_per_batch: 1, max_logprob_gap: 100 },
  };
  return { data, model: { source: TINY_CODE }, policies: { tab } };
}

const sendBatch = () =>
  victim.client.send(
    Array.from({ length: EPISODES }, (_, at) =>
      completion(`e${at}`, at % 3 ? 'rejected' : 'accepted', { prompt_tokens: [at, 6, 7] }),
    ).flat(),
  );

const release = () => outsideTrainer(victim.url, 'tab');

let calls = 0;
async function whoAnswers(): Promise<string> {
  const request = { model: 'tab', prompt: 'const a =', max_tokens: 1 };
  return (await victim.client.complete(request, { user: 'u', episode: `c${calls++}` })).checkpoint;
}

onLinux('a pipeline that trains and serves', () => {
  const config = settings();
  beforeAll(async () => void (victim = await startVictim(config)));
  afterAll(() => victim.stop());

  it('trains a batch whose first training process died', async () => {
    victim.doom('training');
    await sendBatch();
    await victim.says(/the training process ended \(SIGKILL\)/);
    expect(await release().event('checkpoint_promoted')).toMatchObject({ checkpoint: 'tab-0001' });
  });

  it('serves a damaged adapter from memory, never from its files, and takes them back once mended', async () => {
    const { uri } = await release().event('checkpoint_published');
    const file = join(config.data, 'artifacts', uri, 'adapter_model.safetensors');
    const intact = readFileSync(file);
    writeFileSync(file, Buffer.from(intact).fill(0, intact.length - 64));

    process.kill(victim.pidOf('sampling/worker'), 'SIGKILL');
    await victim.says(/the model process ended \(SIGKILL\)/);
    await eventually(async () => expect(await whoAnswers()).toBe('tab-0001'));
    expect(await victim.client.doctor()).toContainEqual({
      level: 'error',
      subject: 'adapter tab-0001',
      message: expect.stringContaining('is damaged'),
    });

    await victim.stop();
    victim = await startVictim(config);
    await victim.says(/tab-0001: .* is damaged: its hash has changed/);
    expect(await whoAnswers()).toBe('base');
    writeFileSync(file, intact);
    await victim.says(/a replica is in order again/);
    expect(await whoAnswers()).toBe('tab-0001');
  }, 400_000);
});

(LONG && mayMount() ? it : it.skip)(
  'a full disk under the artifacts delays the seal and the training, and costs no batch',
  async () => {
    const disk = smallDisk(8)!;
    const config = { ...settings(), artifacts: { folder: disk.folder } };
    try {
      disk.fill();
      victim = await startVictim(config);
      await sendBatch();
      await victim.says(/"job":"controller tab".*no space left/);
      await victim.stop('SIGTERM');

      disk.free();
      victim = await startVictim(config, '--only', 'gateway,scorer,rewarder,warehouse,controller');
      await release().event('batch_sealed');
      await victim.stop('SIGTERM');

      disk.fill();
      victim = await startVictim(config);
      await victim.says(/("job":"trainer tab".*no space left[^]*){4}/);
      disk.free();
      expect(await release().event('checkpoint_promoted')).toMatchObject({
        checkpoint: 'tab-0001',
      });
    } finally {
      await victim.stop().finally(disk.unmount);
    }
  },
  600_000,
);
