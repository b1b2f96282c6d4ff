import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { matrixName, type Adapter } from './adapter.js';
import { INDEX_FILE } from './layout.js';
import type { Model } from './model.js';
import { readTensor, writeSafetensors, type StoredTensor } from './safetensors.js';
import type { Tensor } from './tensor.js';

/** A shard is built in memory. */
const SHARD_BYTES = 2 ** 28;
/** The configuration, the tokenizer and the chat template. */
const KEPT = /(?<!\.index)\.(json|jinja|txt|model)$/;

/** Writes a model that acts as `model` does with `adapter`, in F32. `dir` appears once it is whole. */
export async function writeMerged(dir: string, model: Model, adapter: Adapter): Promise<void> {
  const draft = `${dir}.${randomUUID()}.incomplete`;
  await mkdir(draft, { recursive: true });
  try {
    for (const file of await readdir(model.dir)) {
      if (KEPT.test(file)) await copyFile(join(model.dir, file), join(draft, file));
    }
    const shards = planShards(model.weights);
    const weight_map: Record<string, string> = {};
    for (const [index, names] of shards.entries()) {
      const file = `model-${padded(index + 1)}-of-${padded(shards.length)}.safetensors`;
      const tensors: Record<string, Tensor> = {};
      for (const name of names) {
        tensors[name] = await mergedWeight(name, model.weights[name]!, adapter);
        weight_map[name] = file;
      }
      await writeSafetensors(join(draft, file), tensors);
    }
    const index = JSON.stringify({ metadata: {}, weight_map }, null, 2);
    await writeFile(join(draft, INDEX_FILE), index, { flush: true });
    await rename(draft, dir);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

const padded = (number: number): string => String(number).padStart(5, '0');

function planShards(weights: Model['weights']): string[][] {
  const shards: string[][] = [];
  let room = 0;
  for (const [name, { byteLength }] of Object.entries(weights)) {
    if (byteLength > room) {
      shards.push([]);
      room = SHARD_BYTES;
    }
    shards.at(-1)!.push(name);
    room -= byteLength;
  }
  return shards;
}

/** W + (alpha / rank) B A, where the adapter has matrices for it. */
async function mergedWeight(name: string, stored: StoredTensor, adapter: Adapter): Promise<Tensor> {
  const weight = await readTensor(stored);
  const module = name.replace(/\.weight$/, '');
  const a = adapter.matrices[matrixName(module, 'A')]?.data;
  const b = adapter.matrices[matrixName(module, 'B')]?.data;
  if (!a || !b) return weight;

  const { rank, alpha } = adapter;
  const [outputs, inputs] = weight.shape as [number, number];
  for (let output = 0; output < outputs; output++) {
    const row = weight.data.subarray(output * inputs, (output + 1) * inputs);
    for (let low = 0; low < rank; low++) {
      const scale = (alpha / rank) * b[output * rank + low]!;
      for (let at = 0; at < inputs; at++) row[at]! += scale * a[low * inputs + at]!;
    }
  }
  return weight;
}
