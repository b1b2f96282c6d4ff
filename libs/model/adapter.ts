import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { projectionShapes, type ModelConfig } from './config.js';
import { readJson, required } from './files.js';
import type { Model } from './model.js';
import { seededRandom } from './random.js';
import { readSafetensors, writeSafetensors } from './safetensors.js';
import { findNonFinite, sameShape, zeros, type Tensor, type Tensors } from './tensor.js';

export const CONFIG_FILE = 'adapter_config.json';
export const WEIGHTS_FILE = 'adapter_model.safetensors';
/** What a trainer may leave beside them for the next. */
export const OPTIMIZER_FILE = 'optimizer.safetensors';

/** LoRA: each projection W acts as W + (alpha / rank) B A. */
export interface Adapter {
  readonly rank: number;
  readonly alpha: number;
  /** A [rank, inputs] and B [outputs, rank] of every projection, under PEFT's names. */
  readonly matrices: Tensors;
}

export function matrixName(module: string, matrix: 'A' | 'B'): string {
  return `base_model.model.${module}.lora_${matrix}.weight`;
}

/** An adapter that changes nothing yet. As in PEFT, B is zero and A is within ±1/√inputs. */
export function initialAdapter(
  config: ModelConfig,
  { rank, alpha, seed }: { rank: number; alpha: number; seed: number },
): Adapter {
  const random = seededRandom('adapter', seed);
  const matrices: Record<string, Tensor> = {};
  for (const [module, [outputs, inputs]] of Object.entries(projectionShapes(config))) {
    const data = new Float32Array(rank * inputs).map(() => (2 * random() - 1) / Math.sqrt(inputs));
    matrices[matrixName(module, 'A')] = { data, shape: [rank, inputs] };
    matrices[matrixName(module, 'B')] = zeros([outputs, rank]);
  }
  return { rank, alpha, matrices };
}

/** The cheapest adapter under which the graph is the base model. */
export function emptyAdapter(config: ModelConfig): Adapter {
  return initialAdapter(config, { rank: 1, alpha: 1, seed: 0 });
}

// These variants have the same tensors as plain LoRA, so they would load and be silently wrong.
const PLAIN_ONLY = 'only plain LoRA is supported';
const off = z.literal(false, PLAIN_ONLY).nullish();
const noPattern = z.record(z.string(), z.never(PLAIN_ONLY)).nullish();
const peftConfig = z.object({
  peft_type: z.literal('LORA', PLAIN_ONLY),
  r: z.int().positive().max(1024),
  lora_alpha: z.number().positive(),
  use_rslora: off,
  use_dora: off,
  fan_in_fan_out: off,
  rank_pattern: noPattern,
  alpha_pattern: noPattern,
  alora_invocation_tokens: z.null(PLAIN_ONLY).optional(),
});

/** Reads a PEFT folder. A projection that it leaves out gets matrices that change nothing. */
export async function readAdapter(dir: string, config: ModelConfig): Promise<Adapter> {
  const configPath = join(dir, CONFIG_FILE);
  const path = join(dir, WEIGHTS_FILE);
  const { r, lora_alpha } = await required(configPath, readJson(configPath, peftConfig));
  const stored = await required(path, readSafetensors(path));
  const shapes = new Map(
    Object.entries(projectionShapes(config)).flatMap(([module, [outputs, inputs]]) => [
      [matrixName(module, 'A'), [r, inputs]],
      [matrixName(module, 'B'), [outputs, r]],
    ]),
  );

  if (Object.keys(stored).length === 0) throw new InputError(`${path} holds no matrices`);
  for (const [name, { shape }] of Object.entries(stored)) {
    const expected = shapes.get(name);
    if (!expected || !sameShape(shape, expected)) {
      throw new InputError(
        `${path}: ${name} [${shape.join(', ')}] fits no projection of this model at rank ${r}; ` +
          'was the adapter trained on another model?',
      );
    }
    const partner = name.replace(/lora_[AB]/, (own) => (own === 'lora_A' ? 'lora_B' : 'lora_A'));
    if (!stored[partner]) throw new InputError(`${path} lacks ${partner}`);
  }
  const broken = findNonFinite(stored);
  if (broken) throw new InputError(`${path}: ${broken} is not finite`);

  const size = { rank: r, alpha: lora_alpha };
  // Drawing the absent ones takes longer than reading the file.
  const isWhole = Object.keys(stored).length === shapes.size;
  const all = isWhole
    ? stored
    : { ...initialAdapter(config, { ...size, seed: 0 }).matrices, ...stored };
  return {
    ...size,
    matrices: Object.fromEntries([...shapes.keys()].map((name) => [name, all[name]!])),
  };
}

export async function writeAdapter(
  dir: string,
  adapter: Adapter,
  model: Pick<Model, 'name' | 'config'>,
): Promise<void> {
  const modules = Object.keys(projectionShapes(model.config));
  const config = {
    peft_type: 'LORA',
    task_type: 'CAUSAL_LM',
    base_model_name_or_path: model.name,
    r: adapter.rank,
    lora_alpha: adapter.alpha,
    lora_dropout: 0,
    bias: 'none',
    target_modules: [...new Set(modules.map((module) => module.split('.').at(-1)))],
  };
  await writeSafetensors(join(dir, WEIGHTS_FILE), adapter.matrices);
  await writeFile(join(dir, CONFIG_FILE), `${JSON.stringify(config, null, 2)}\n`, { flush: true });
}
