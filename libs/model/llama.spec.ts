import { readFileSync } from 'node:fs';
import { rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import {
  largestGap,
  randomAdapter,
  randomModel,
  shard,
  TINY_CODE,
} from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { initialAdapter, matrixName, type Adapter } from './adapter.js';
import { projectionShapes } from './config.js';
import { llamaFeeds } from './feeds.js';
import { apply } from './graph/nodes.js';
import { compile } from './graph/runtime.js';
import { weightFiles } from './layout.js';
import { llama } from './llama.js';
import { openModel, type Model } from './model.js';
import { readSafetensors, writeSafetensors } from './safetensors.js';
import { loadTokenizer } from './tokenizer.js';

const { cases } = JSON.parse(readFileSync(join(TINY_CODE, 'reference.json'), 'utf8')) as {
  cases: { text: string; token_ids: number[]; logprobs: number[] }[];
};

/** The logprob of every token after the first, with all the sequences in one padded run. */
async function score(model: Model, sequences: number[][], adapter?: Adapter): Promise<number[][]> {
  const { config, weights } = model;
  const program = await compile({ logprobs: apply('LogSoftmax', [llama(config).logits]) }, weights);
  const { feeds, picksPerRow } = llamaFeeds(
    sequences.map((tokens) => ({ tokens, start: 0, picks: [...tokens.keys()] })),
    adapter ?? initialAdapter(config, { rank: 2, alpha: 2, seed: 0 }),
  );
  const { data } = (await program.run(feeds)).logprobs!;
  return sequences.map((tokens, row) =>
    tokens
      .slice(1)
      .map((next, at) => data[(row * picksPerRow + at) * config.vocabularySize + next]!),
  );
}

describe('the Llama graph', () => {
  it('tokenizes as transformers does', async () => {
    const tokenizer = await loadTokenizer(TINY_CODE);
    for (const { text, token_ids } of cases) {
      expect(tokenizer.encode(text)).toEqual(token_ids);
      expect(tokenizer.decode(token_ids)).toBe(text);
    }
  });

  it('gives the logprobs that transformers does', async () => {
    const sequences = cases.map(({ token_ids }) => token_ids);
    const actual = await score(await openModel(TINY_CODE), sequences);
    const expected = cases.flatMap(({ logprobs }) => logprobs);
    expect(largestGap(actual.flat(), expected)).toBeLessThan(1e-3);
  });

  it("reads shards that links lead to in several folders, as in Python's shared blobs", async () => {
    const [whole, spread] = [await randomModel(), await randomModel()];
    await shard(spread);
    for (const file of await weightFiles(spread.dir)) {
      const blob = join(scratchFolder(), 'blob');
      await rename(join(spread.dir, file), blob);
      await symlink(blob, join(spread.dir, file));
    }
    const tokens = [[3, 1, 4, 1, 5]];
    expect(await score(await openModel(spread.dir), tokens)).toEqual(await score(whole, tokens));
  });

  it('applies an adapter as W + (alpha / rank) B A', async () => {
    const [model, merged] = [await randomModel(), await randomModel()];
    const adapter = randomAdapter(model);
    const path = join(merged.dir, 'model.safetensors');
    const weights = await readSafetensors(path);
    for (const [module, [outputs, inputs]] of Object.entries(projectionShapes(model.config))) {
      const w = weights[`${module}.weight`]!.data;
      const a = adapter.matrices[matrixName(module, 'A')]!.data;
      const b = adapter.matrices[matrixName(module, 'B')]!.data;
      for (let at = 0; at < outputs * inputs; at++) {
        const [row, column] = [Math.floor(at / inputs), at % inputs];
        for (let k = 0; k < 3; k++) w[at]! += (5 / 3) * b[row * 3 + k]! * a[k * inputs + column]!;
      }
    }
    await writeSafetensors(path, weights);

    const tokens = [[3, 1, 4, 1, 5, 9, 2, 6]];
    const [adapted] = await score(model, tokens, adapter);
    expect(largestGap(adapted!, (await score(merged, tokens))[0]!)).toBeLessThan(1e-4);
    expect(largestGap(adapted!, (await score(model, tokens))[0]!)).toBeGreaterThan(0.05);
  });
});
