import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { randomModel, shard, SMALL_CONFIG } from '../../test/model-fixtures.js';
import { configSchema } from './config.js';
import { whyTooBig } from './fit.js';
import { openModel } from './model.js';

const refusal = (text: string) => ({ name: 'InputError', message: expect.stringContaining(text) });
const SLIDING_QWEN = { model_type: 'qwen2', use_sliding_window: true, sliding_window: 8 };

describe('openModel', () => {
  it.each([
    [{ model_type: 'gpt2' }, 'the architecture "gpt2" is not supported'],
    [{ model_type: 'gpt2' }, 'services/trainer-torch'],
    [{ quantization_config: { quant_method: 'awq' } }, 'quantised weights'],
    [{ rope_scaling: { rope_type: 'llama3' } }, 'rope_scaling.factor'],
    [{ rope_scaling: { type: 'dynamic', factor: 2 } }, 'only linear and llama3'],
    [{ rope_parameters: { rope_type: 'yarn' } }, 'only linear and llama3'],
    [{ model_type: 'mistral', sliding_window: 8 }, 'sliding-window'],
    [{ ...SLIDING_QWEN, max_window_layers: 1 }, 'sliding-window'],
    [{ ...SLIDING_QWEN, layer_types: ['full_attention', 'sliding_attention'] }, 'sliding-window'],
    [{ attention_bias: true }, 'lacks model.layers.0.self_attn.q_proj.bias'],
    [{ num_key_value_heads: 4 }, 'a multiple of num_key_value_heads'],
    [{ num_hidden_layers: 3 }, 'lacks model.layers.2'],
    [{ vocab_size: 24 }, 'is [23, 16], but config.json implies [24, 16]'],
  ])('refuses %j', async (change, message) => {
    const { dir } = await randomModel();
    await writeFile(join(dir, 'config.json'), JSON.stringify({ ...SMALL_CONFIG, ...change }));
    await expect(openModel(dir)).rejects.toMatchObject(refusal(message));
  });

  it.each([
    { ...SLIDING_QWEN, use_sliding_window: false, max_window_layers: 0 },
    { ...SLIDING_QWEN, max_window_layers: 2 },
    { model_type: 'mistral', sliding_window: null },
    { model_type: 'mistral', sliding_window: 700 },
  ])('takes the window of %j, which never slides', async (change) => {
    expect((await randomModel(change)).config.contextLength).toBe(700);
  });

  it.each([
    ['config.json', 'adapter_config.json', 'this is an adapter'],
    ['config.json', 'model-q4.gguf', 'GGUF is not read'],
    ['model.safetensors', 'pytorch_model.bin', 'this is an older format'],
    ['tokenizer.json', 'notes.txt', 'a model needs config.json, tokenizer.json'],
  ])('says what to do without %s, beside %s', async (file, other, hint) => {
    const { dir } = await randomModel();
    await rename(join(dir, file), join(dir, other));
    await expect(openModel(dir)).rejects.toMatchObject(refusal(`${file} is missing; ${hint}`));
  });

  it('refuses a missing shard, and one outside the folder', async () => {
    const model = await randomModel();
    await shard(model);
    await rm(join(model.dir, 'model-00002-of-00002.safetensors'));
    await expect(openModel(model.dir)).rejects.toMatchObject(
      refusal('00002.safetensors is missing'),
    );
    const index = { weight_map: { a: '../other.safetensors' } };
    await writeFile(join(model.dir, 'model.safetensors.index.json'), JSON.stringify(index));
    await expect(openModel(model.dir)).rejects.toMatchObject(refusal('a file beside the index'));
  });
});

describe('whyTooBig', () => {
  // Qwen2.5-Coder-7B's sizes: 7.6 billion parameters.
  const config = configSchema.parse({
    ...{ model_type: 'qwen2', vocab_size: 152_064, hidden_size: 3584, intermediate_size: 18_944 },
    ...{ num_hidden_layers: 28, num_attention_heads: 28, num_key_value_heads: 4 },
  });

  it('counts four bytes a parameter for each copy', () => {
    expect(whyTooBig(config, { copies: 1, device: 'cpu' }, 32e9)).toBeNull();
    expect(whyTooBig(config, { copies: 2, device: 'cpu' }, 32e9)).toMatch(/30.46 GB.*32.00 GB/);
  });

  it('asks the host of a GPU for one copy', () => {
    expect(whyTooBig(config, { copies: 2, device: 'cuda' }, 32e9)).toBeNull();
    expect(whyTooBig(config, { copies: 2, device: 'cuda' }, 16e9)).toContain('16.00 GB');
  });
});
