import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import type { ConfigInput } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import { checkModel } from '../libs/doctor/model.js';
import { randomModel, shard, SMALL_CONFIG } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { StandInHub } from './stand-in-hub.js';
import { standIn } from './stand-in-server.js';

const source = StandInHub.ID;
let hub: StandInHub;

beforeEach(async () => {
  hub = new StandInHub();
  const HF_ENDPOINT = await hub.listen();
  const HF_HUB_CACHE = scratchFolder();
  Object.assign(process.env, { HF_ENDPOINT, HF_HUB_CACHE, HF_HUB_OFFLINE: '', no_proxy: '*' });
});
afterEach(() => hub.close());

async function publish(change: object = {}): Promise<void> {
  const model = await randomModel({ vocab_size: 4096 });
  await shard(model);
  const config = { ...SMALL_CONFIG, vocab_size: 4096, ...change };
  await writeFile(join(model.dir, 'config.json'), JSON.stringify(config));
  hub.push(model.dir);
}

const shards = () => hub.downloaded.filter((file) => file.endsWith('.safetensors'));
const follow_ups = { classifier: 'small' } as const;

describe('a model from the hub', () => {
  it('is checked by doctor without its weights, and then served from its shards', async () => {
    await publish();
    const findings = await checkModel(loadConfig({ flags: { model: { source } } }));
    expect(findings).toMatchObject([
      { level: 'ok', message: `${source}, for the built-in sampler` },
      { level: 'ok', message: expect.stringContaining('weights are not in') },
      { level: 'ok', subject: 'model device' },
    ]);
    expect(shards()).toEqual([]);

    const sampler = await runPipeline({ model: { source } }, ['sampler']);
    try {
      const request = { model: source, prompt: [1, 2], max_tokens: 1 };
      const response = await sampler.post('/v1/completions', request);
      expect(await response.json()).toMatchObject({ model: source, usage: { total_tokens: 3 } });
    } finally {
      await sampler.stop();
    }
  });

  it.each([
    [{ model_type: 'qwen3_moe' }, /qwen3_moe.*model\.url/],
    [{ intermediate_size: 2 ** 40 }, /too big.*model\.url/],
  ])('with %j needs an outside server and trainer', async (change, refusal) => {
    await publish(change);
    const server = await standIn('vllm', () => undefined);
    const model = { source, url: server.url };
    const training = (trainer: 'builtin' | 'external'): ConfigInput => ({
      model,
      follow_ups,
      policies: { tab: { mode: 'release', trainer } },
    });
    await expect(runPipeline({ model: { source } })).rejects.toThrow(refusal);
    await expect(runPipeline(training('builtin'))).rejects.toThrow(refusal);

    await (await runPipeline(training('external'), ['gateway', 'scorer', 'warehouse'])).stop();
    expect(shards()).toEqual([]);
    await (await runPipeline(training('external'))).stop();
    expect(shards()).toHaveLength(2);
  });
});
