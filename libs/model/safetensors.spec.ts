import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { input, mul, weight } from './graph/nodes.js';
import { compile } from './graph/runtime.js';
import { indexSafetensors, readSafetensors, writeSafetensors } from './safetensors.js';
import { scalar } from './tensor.js';

async function fileOf(dtype: string, words: number[], missingBytes = 0): Promise<string> {
  const entry = { dtype, shape: [words.length], data_offsets: [0, 2 * words.length] };
  const header = Buffer.from(JSON.stringify({ w: entry }));
  const length = Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer);
  const bytes = Buffer.concat([length, header, Buffer.from(Uint16Array.from(words).buffer)]);
  const path = join(scratchFolder(), 'model.safetensors');
  await writeFile(path, bytes.subarray(0, bytes.length - missingBytes));
  return path;
}

describe('safetensors', () => {
  it('writes aligned values that read back the same', async () => {
    const path = join(scratchFolder(), 'a.safetensors');
    const tensors = { a: { data: Float32Array.of(1, -2.5, 3, 4), shape: [2, 2] }, b: scalar(7) };
    await writeSafetensors(path, tensors);

    expect(await readSafetensors(path)).toEqual(tensors);
    expect((await indexSafetensors(path)).a!.offset % 8).toBe(0);
    expect((await readFile(path)).subarray(-4).readFloatLE()).toBe(7);
  });

  it.each([
    ['F16', [0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00], [1, -2.5, 2 ** -24, 65504, -Infinity]],
    ['BF16', [0x3f80, 0xc020, 0x3e20], [1, -2.5, 0.15625]],
  ])('widens %s, in memory and as a weight of a graph', async (dtype, words, values) => {
    const path = await fileOf(dtype, words);
    const program = await compile(
      { y: mul(weight('w'), input('x')) },
      await indexSafetensors(path),
    );

    expect([...(await readSafetensors(path)).w!.data]).toEqual(values);
    expect([...(await program.run({ x: scalar(1) })).y!.data]).toEqual(values);
  });

  it('refuses a cut file, an unknown type and a Git LFS pointer', async () => {
    const pointer = join(scratchFolder(), 'model.safetensors');
    await writeFile(pointer, 'version 1\noid sha256:00\nsize 12\n');

    await expect(readSafetensors(await fileOf('F16', [1, 2], 1))).rejects.toThrow('cut short');
    await expect(readSafetensors(await fileOf('I16', [1]))).rejects.toThrow('only F32, F16');
    await expect(readSafetensors(pointer)).rejects.toThrow('not a safetensors file');
  });
});
