import { createHash } from 'node:crypto';
import { readFile, rm, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, jest } from '@jest/globals';
import { randomModel, shard, TINY_CODE } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { identifyModel, readLimits } from './identity.js';

const refusal = (text: string) => ({ name: 'InputError', message: expect.stringContaining(text) });

async function sha256(dir: string, ...files: string[]): Promise<string> {
  const contents = await Promise.all(files.map((file) => readFile(join(dir, file))));
  return createHash('sha256').update(Buffer.concat(contents)).digest('hex');
}

describe('identifyModel', () => {
  it('names the folder and hashes its files', async () => {
    expect(await identifyModel(`${TINY_CODE}/`)).toEqual({
      name: 'tiny-code',
      revision: await sha256(TINY_CODE, 'config.json', 'model.safetensors'),
      tokenizer_hash: await sha256(TINY_CODE, 'tokenizer.json'),
    });
  });

  it('hashes shards in the order of their names', async () => {
    const model = await randomModel();
    await shard(model);
    const shards = [1, 2].map((number) => `model-0000${number}-of-00002.safetensors`);
    const { revision } = await identifyModel(model.dir);
    expect(revision).toBe(await sha256(model.dir, 'config.json', ...shards));
  });

  it('notices weights that were replaced by others of the same size and date', async () => {
    const { dir } = await randomModel();
    const file = join(dir, 'model.safetensors');
    await utimes(file, 1, 1);
    // Only the hash of files that have been left alone for a while is kept.
    const later = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
    const before = await identifyModel(dir).finally(() => later.mockRestore());
    expect(await identifyModel(dir)).toEqual(before);

    await sleep(20);
    await writeFile(file, (await readFile(file)).reverse());
    await utimes(file, 1, 1);
    const { revision } = await identifyModel(dir);
    expect(revision).toBe(await sha256(dir, 'config.json', 'model.safetensors'));
  });

  it('refuses a missing folder', async () => {
    const absent = join(scratchFolder(), 'absent');
    await expect(identifyModel(absent)).rejects.toMatchObject(refusal('no model folder'));
  });

  it.each(['config.json', 'tokenizer.json', 'model.safetensors'])('needs %s', async (file) => {
    const { dir } = await randomModel();
    await rm(join(dir, file));
    await expect(identifyModel(dir)).rejects.toMatchObject(refusal(`${file} is missing`));
  });
});

it.each([
  [{ model_type: 'gpt2', vocab_size: 9, n_positions: 7 }, 7],
  [{ model_type: 'gemma3', text_config: { vocab_size: 9, max_position_embeddings: 5 } }, 5],
  [{ model_type: 'mamba', vocab_size: 9 }, Infinity],
])('reads the limits of %j', async (config, contextLength) => {
  const dir = scratchFolder();
  await writeFile(join(dir, 'config.json'), JSON.stringify(config));
  expect(await readLimits(dir)).toEqual({ vocabularySize: 9, contextLength });
});
