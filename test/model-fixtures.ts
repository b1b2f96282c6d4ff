import { execFile } from 'node:child_process';
import { copyFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { initialAdapter, type Adapter } from '../libs/model/adapter.js';
import { configSchema, weightShapes } from '../libs/model/config.js';
import { openModel, type Model } from '../libs/model/model.js';
import { seededRandom } from '../libs/model/random.js';
import { readSafetensors, writeSafetensors } from '../libs/model/safetensors.js';
import { mapValues, zeros, type Tensor } from '../libs/model/tensor.js';
import { packagePath } from '../libs/package/paths.js';
import type { BatchRow } from '../libs/training/batch.js';
import { scratchFolder } from './scratch.js';

export const TINY_AGENT = packagePath('models', 'tiny-agent');
export const TINY_CODE = packagePath('models', 'tiny-code');

/** Grouped-query attention, an untied head, and no two sizes alike, so that a swap shows. */
export const SMALL_CONFIG = {
  model_type: 'llama',
  vocab_size: 23,
  hidden_size: 16,
  intermediate_size: 20,
  num_hidden_layers: 2,
  num_attention_heads: 6,
  num_key_value_heads: 2,
  head_dim: 4,
  max_position_embeddings: 700,
};

export function randomTensor(shape: readonly number[], key: string, spread: number): Tensor {
  const random = seededRandom(key);
  return { data: zeros(shape).data.map(() => (2 * random() - 1) * spread), shape };
}

/** A model with random weights, and the shipped model's tokenizer. */
export async function randomModel(overrides: object = {}): Promise<Model> {
  const dir = scratchFolder();
  const config = { ...SMALL_CONFIG, ...overrides };
  const weights = mapValues(weightShapes(configSchema.parse(config)), (shape, name) =>
    randomTensor(shape, name, name.includes('norm') || name.includes('embed') ? 1.5 : 0.4),
  );
  await writeFile(join(dir, 'config.json'), JSON.stringify(config));
  await writeSafetensors(join(dir, 'model.safetensors'), weights);
  await copyFile(join(TINY_CODE, 'tokenizer.json'), join(dir, 'tokenizer.json'));
  return openModel(dir);
}

/** Splits a model's weights file in two, as transformers would. */
export async function shard({ dir }: Model): Promise<void> {
  const tensors = Object.entries(await readSafetensors(join(dir, 'model.safetensors')));
  const weight_map: Record<string, string> = {};
  for (const number of [2, 1]) {
    const file = `model-0000${number}-of-00002.safetensors`;
    const part = tensors.filter((_, at) => at % 2 === number % 2);
    await writeSafetensors(join(dir, file), Object.fromEntries(part));
    for (const [name] of part) weight_map[name] = file;
  }
  await writeFile(join(dir, 'model.safetensors.index.json'), JSON.stringify({ weight_map }));
  await rm(join(dir, 'model.safetensors'));
}

/** Unlike a first adapter, its B is not zero. */
export function randomAdapter({ config }: Model, key = 'adapter', spread = 0.2): Adapter {
  const adapter = initialAdapter(config, { rank: 3, alpha: 5, seed: 0 });
  const matrices = mapValues(adapter.matrices, ({ shape }, name) =>
    randomTensor(shape, `${key} ${name}`, spread),
  );
  return { ...adapter, matrices };
}

export function batchRow(
  prompt: readonly number[],
  completion: readonly number[],
  rest: Partial<BatchRow> & { served?: readonly number[] } = {},
): BatchRow {
  const { served = completion.map(() => -3), ...columns } = rest;
  return {
    checkpoint: 'base',
    tokens: [...prompt, ...completion],
    loss_mask: [...prompt.map(() => 0 as const), ...completion.map(() => 1 as const)],
    logprobs: [...prompt.map(() => 0), ...served],
    temperature: 1,
    advantage: 1,
    ...columns,
  };
}

/** Has ClickHouse itself write the Parquet file, as it does in the product. */
export async function writeBatch(rows: readonly BatchRow[]): Promise<string> {
  const dir = scratchFolder();
  const [source, path] = [join(dir, 'rows.json'), join(dir, 'batch.parquet')];
  await writeFile(source, rows.map((row) => JSON.stringify(row)).join('\n'));
  const hints = rows.some((row) => row.hinted_prompt) ? ', hinted_prompt Array(Int32)' : '';
  const query = `
    INSERT INTO FUNCTION file('${path}', Parquet)
    SELECT * FROM file('${source}', JSONEachRow, 'checkpoint String, tokens Array(Int32),
      loss_mask Array(UInt8), logprobs Array(Float64), temperature Float64, advantage Float64${hints}')
    SETTINGS output_format_parquet_compression_method = 'snappy'`;
  const script = "require('chdb').query(process.argv[1])";
  await promisify(execFile)(process.execPath, ['-e', script, query], { cwd: packagePath() });
  return path;
}

export function largestGap(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  if (actual.length !== expected.length) return Infinity;
  return Math.max(...Array.from(actual, (value, at) => Math.abs(value - expected[at]!)));
}
