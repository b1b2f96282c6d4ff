import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { configSchema, tokenIds, weightShapes, type ModelConfig } from './config.js';
import { describeIssues, optional, readJson } from './files.js';
import {
  CONFIG_FILE,
  findFile,
  findFolder,
  GENERATION_FILE,
  nameOf,
  TOKENIZER_FILE,
  weightFiles,
} from './layout.js';
import { indexSafetensors, type StoredTensor } from './safetensors.js';
import { sameShape } from './tensor.js';

export const WAY_FORWARD =
  'Choose another model, or serve this one with vLLM (set model.url) and train it with ' +
  "services/trainer-torch (set the policy's trainer to external): see docs/models.md";

/** A checked model folder that the built-in engine can run. Its weights stay on disk. */
export interface Model {
  readonly dir: string;
  readonly name: string;
  readonly config: ModelConfig;
  readonly weights: Readonly<Record<string, StoredTensor>>;
}

export async function openModel(folder: string): Promise<Model> {
  const dir = await findFolder(folder);
  const config = await readConfig(dir);
  const weights = await indexWeights(dir, config);
  await findFile(dir, TOKENIZER_FILE);
  return { dir, name: nameOf(dir), config, weights };
}

export async function readConfig(dir: string): Promise<ModelConfig> {
  const path = await findFile(dir, CONFIG_FILE);
  const parsed = configSchema.safeParse(await readJson(path, z.looseObject({})));
  if (!parsed.success) {
    throw new InputError(
      `the built-in sampler and trainer cannot run ${nameOf(dir)}, by its ${CONFIG_FILE}: ` +
        `${describeIssues(parsed.error)}. ${WAY_FORWARD}`,
    );
  }
  // A chat model often names its end-of-turn token here alone.
  const generation = await optional(
    readJson(join(dir, GENERATION_FILE), z.object({ eos_token_id: tokenIds })),
  );
  const endTokens = new Set([...parsed.data.endTokens, ...(generation?.eos_token_id ?? [])]);
  return { ...parsed.data, endTokens: [...endTokens] };
}

async function indexWeights(dir: string, config: ModelConfig): Promise<Model['weights']> {
  const weights: Record<string, StoredTensor> = {};
  for (const file of await weightFiles(dir)) {
    const path = await findFile(dir, file);
    // Hugging Face's cache is made of links, and ONNX Runtime follows none out of a folder.
    Object.assign(weights, await indexSafetensors(await realpath(path)));
  }

  for (const [name, shape] of Object.entries(weightShapes(config))) {
    const found = weights[name]?.shape;
    if (!found) throw new InputError(`${dir} lacks ${name}, which ${CONFIG_FILE} implies`);
    if (!sameShape(found, shape)) {
      throw new InputError(
        `${dir}: ${name} is [${found.join(', ')}], but ${CONFIG_FILE} implies [${shape.join(', ')}]`,
      );
    }
  }
  return weights;
}
