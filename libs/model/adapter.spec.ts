import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { scratchFolder } from '../../test/scratch.js';
import { readAdapter, writeAdapter, type Adapter } from './adapter.js';

const model = await randomModel();
const QUERY = 'base_model.model.model.layers.1.self_attn.q_proj';

async function folderOf(adapter: Adapter): Promise<string> {
  const dir = scratchFolder();
  await writeAdapter(dir, adapter, model);
  return dir;
}

describe('adapters', () => {
  it("round-trip under PEFT's names and shapes", async () => {
    const adapter = randomAdapter(model);
    const read = await readAdapter(await folderOf(adapter), model.config);

    expect(read).toEqual(adapter);
    expect(Object.keys(read.matrices)).toHaveLength(2 * 7 * 2);
    expect(read.matrices[`${QUERY}.lora_A.weight`]!.shape).toEqual([3, 16]);
    expect(read.matrices[`${QUERY}.lora_B.weight`]!.shape).toEqual([24, 3]);
  });

  it('leave alone the projections that they do not name', async () => {
    const adapter = randomAdapter(model);
    const own = Object.entries(adapter.matrices).filter(([name]) => name.startsWith(QUERY));
    const dir = await folderOf({ ...adapter, matrices: Object.fromEntries(own) });

    const acting = Object.entries((await readAdapter(dir, model.config)).matrices).filter(
      ([name, { data }]) => name.includes('lora_B') && data.some((value) => value !== 0),
    );
    expect(acting.map(([name]) => name)).toEqual([`${QUERY}.lora_B.weight`]);
  });

  it('are refused when made for another model, not finite, or not plain LoRA', async () => {
    const other = await folderOf(randomAdapter(await randomModel({ hidden_size: 8 })));
    await expect(readAdapter(other, model.config)).rejects.toThrow('another model');

    const broken = await folderOf(randomAdapter(model, 'broken', NaN));
    await expect(readAdapter(broken, model.config)).rejects.toThrow('not finite');

    const variant = await folderOf(randomAdapter(model));
    const path = join(variant, 'adapter_config.json');
    const config = JSON.parse(await readFile(path, 'utf8'));
    await writeFile(path, JSON.stringify({ ...config, use_rslora: true }));
    await expect(readAdapter(variant, model.config)).rejects.toThrow('use_rslora: only plain');
  });
});
