import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { writeAdapter } from '../model/adapter.js';
import type { Model } from '../model/model.js';
import { writeSafetensors } from '../model/safetensors.js';
import { scalar } from '../model/tensor.js';
import { checkAdapter } from './check-adapter.js';

let model: Model;
beforeAll(async () => void (model = await randomModel()));

/** An adapter without the matrices that `omit` matches. */
async function adapterOf(of: Model, omit = /^$/, config: object = {}): Promise<string> {
  const [folder, adapter] = [scratchFolder(), randomAdapter(of)];
  const kept = Object.entries(adapter.matrices).filter(([name]) => !omit.test(name));
  await writeAdapter(folder, { ...adapter, matrices: Object.fromEntries(kept) }, of);
  const path = join(folder, 'adapter_config.json');
  await writeFile(path, JSON.stringify({ ...JSON.parse(await readFile(path, 'utf8')), ...config }));
  return folder;
}

describe('checkAdapter', () => {
  it.each([
    [/^$/, {}],
    [/mlp|[ko]_proj/, { target_modules: ['q_proj', 'v_proj'] }],
    [/^$/, { r: 1, target_parameters: ['mlp.experts.down_proj'] }],
    [/layers\.1/, { layers_to_transform: [0] }],
  ])('takes an adapter without %p under %j', async (omit, config) => {
    const folder = await adapterOf(model, omit, config);
    await expect(checkAdapter(folder, model.weights)).resolves.toBeUndefined();
  });

  it.each([
    [/1\.mlp\.up_proj\.lora_B/, {}, 'it lacks base_model.model.model.layers.1.mlp.up_proj.lora_B'],
    [/layers\.1/, {}, /it lacks model\.layers\.1\..*, which its target_modules include/],
    [/./, {}, 'it holds no matrices'],
    [/^$/, { r: 4 }, 'are not of rank 4'],
    [/^$/, { peft_type: 'IA3' }, 'peft_type'],
  ])('refuses one without %p under %j', async (omit, config, message) => {
    const folder = await adapterOf(model, omit, config);
    await expect(checkAdapter(folder, model.weights)).rejects.toThrow(message);
  });

  it("compares shapes only where the base model's are known", async () => {
    const folder = await adapterOf(await randomModel({ intermediate_size: 24 }));
    await expect(checkAdapter(folder, model.weights)).rejects.toThrow('trained on another');
    await expect(checkAdapter(folder, null)).resolves.toBeUndefined();
  });

  it("refuses an optimiser's state that is not finite", async () => {
    const folder = await adapterOf(model);
    await writeSafetensors(join(folder, 'optimizer.safetensors'), { step: scalar(-Infinity) });
    await expect(checkAdapter(folder, null)).rejects.toThrow('step is not finite');
  });

  it.each([
    ['F16', 0x7bff, 0x7c00],
    ['BF16', 0x7f7f, 0xffc0],
  ])('tells the largest %s from what is not finite', async (dtype, largest, broken) => {
    const folder = await adapterOf(model);
    const header = JSON.stringify({ x: { dtype, shape: [2], data_offsets: [0, 4] } });
    const check = async (last: number) => {
      const parts = [BigUint64Array.of(BigInt(header.length)), header, Uint16Array.of(0, last)];
      await writeFile(join(folder, 'optimizer.safetensors'), parts);
      return checkAdapter(folder, null);
    };
    await expect(check(largest)).resolves.toBeUndefined();
    await expect(check(broken)).rejects.toThrow('x is not finite');
  });
});
