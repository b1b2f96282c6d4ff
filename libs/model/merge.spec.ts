import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { largestGap, randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import type { Adapter } from './adapter.js';
import { llamaFeeds } from './feeds.js';
import { compile } from './graph/runtime.js';
import { llama } from './llama.js';
import { writeMerged } from './merge.js';
import { openModel, type Model } from './model.js';

async function logitsOf({ config, weights }: Model, adapter: Adapter): Promise<Float32Array> {
  const program = await compile({ logits: llama(config).logits }, weights);
  const { feeds } = llamaFeeds([{ tokens: [3, 1, 4, 1], start: 0, picks: [1, 3] }], adapter);
  return (await program.run(feeds)).logits!.data;
}

it.each(['llama', 'qwen2'])('a merged %s model needs its adapter no more', async (model_type) => {
  const model = await randomModel({ model_type });
  const adapter = randomAdapter(model);
  const none = { ...adapter, alpha: 0 };
  const folder = scratchFolder();
  await writeMerged(join(folder, 'merged'), model, adapter);

  const merged = await logitsOf(await openModel(join(folder, 'merged')), none);
  expect(largestGap(merged, await logitsOf(model, adapter))).toBeLessThan(1e-4);
  expect(largestGap(merged, await logitsOf(model, none))).toBeGreaterThan(0.1);
  expect(readdirSync(folder)).toEqual(['merged']);
});
