// It assumes no architecture, since an outside server may run one that the sampler cannot.
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { CONFIG_FILE, matrixName, OPTIMIZER_FILE, WEIGHTS_FILE } from '../model/adapter.js';
import { optional, readJson, required } from '../model/files.js';
import { indexSafetensors, type StoredTensor } from '../model/safetensors.js';
import { sameShape } from '../model/tensor.js';

type Index = Readonly<Record<string, StoredTensor>>;

const peftConfig = z.object({
  peft_type: z.literal('LORA'),
  r: z.int().positive(),
  lora_alpha: z.number().positive(),
  rank_pattern: z.record(z.string(), z.int()).nullish(),
  target_modules: z.union([z.string(), z.array(z.string())]).nullish(),
  target_parameters: z.array(z.string()).nullish(),
  layers_to_transform: z.unknown().optional(),
  exclude_modules: z.unknown().optional(),
});

type PeftConfig = z.output<typeof peftConfig>;

const MATRIX = /^base_model\.model\.(.+)\.lora_[AB]\.weight$/;

/** A value is infinite or NaN when all the bits of its exponent are set. */
const EXPONENT = { F32: 0x7f80, BF16: 0x7f80, F16: 0x7c00 };

/**
 * Throws an `InputError` unless the folder holds a whole, finite LoRA adapter in PEFT's format.
 * `base` is the base model's weights, where they are known.
 */
export async function checkAdapter(folder: string, base: Index | null): Promise<void> {
  const configPath = join(folder, CONFIG_FILE);
  const weightsPath = join(folder, WEIGHTS_FILE);
  const config = await required(configPath, readJson(configPath, peftConfig));
  const tensors = await required(weightsPath, indexSafetensors(weightsPath));
  const modules = shapesOfModules(tensors, config);
  if (base) checkFit(modules, base, config);

  const optimizer = await optional(indexSafetensors(join(folder, OPTIMIZER_FILE)));
  for (const [name, tensor] of [tensors, optimizer ?? {}].flatMap((all) => Object.entries(all))) {
    if (!(await isFinite(tensor))) throw new InputError(`${name} is not finite`);
  }
}

/** The [outputs, inputs] of each module that is adapted. */
function shapesOfModules(tensors: Index, config: PeftConfig): Map<string, number[]> {
  const ranks = [config.r, ...Object.values(config.rank_pattern ?? {})];
  // On a mixture of experts, PEFT stacks the experts' matrices along the rank.
  const isStacked = Boolean(config.target_parameters?.length);
  const modules = new Map<string, number[]>();
  for (const module of Object.keys(tensors).flatMap((name) => MATRIX.exec(name)?.[1] ?? [])) {
    const [a, b] = (['A', 'B'] as const).map((matrix) => {
      const name = matrixName(module, matrix);
      if (!tensors[name]?.byteLength) throw new InputError(`it lacks ${name}`);
      return tensors[name].shape;
    }) as [number[], number[]];
    if (a[0] !== b[1] || !ranks.some((rank) => (isStacked ? a[0]! % rank === 0 : a[0] === rank))) {
      throw new InputError(`the matrices of ${module} are not of rank ${config.r}`);
    }
    modules.set(module, [b[0]!, a[1]!]);
  }
  if (modules.size === 0) throw new InputError("it holds no matrices under PEFT's names");
  return modules;
}

function checkFit(modules: Map<string, number[]>, base: Index, config: PeftConfig): void {
  for (const [module, shape] of modules) {
    if (sameShape(shape, base[`${module}.weight`]?.shape ?? [])) continue;
    throw new InputError(
      `${module} [${shape.join(', ')}] is not in the base model; was it trained on another?`,
    );
  }
  const { target_modules: targets, layers_to_transform, exclude_modules } = config;
  if (!Array.isArray(targets) || layers_to_transform != null || exclude_modules != null) return;
  const lacking = Object.keys(base)
    .flatMap((name) => /^(.+_proj)\.weight$/.exec(name)?.[1] ?? [])
    .find((module) => !modules.has(module) && targets.some((t) => `.${module}`.endsWith(`.${t}`)));
  if (lacking) throw new InputError(`it lacks ${lacking}, which its target_modules include`);
}

/** It streams, so that a large adapter takes neither the gateway's memory nor its event loop. */
async function isFinite({ path, offset, byteLength, dtype }: StoredTensor): Promise<boolean> {
  if (byteLength === 0) return true;
  const [width, mask] = [dtype === 'F32' ? 4 : 2, EXPONENT[dtype]];
  for await (const read of createReadStream(path, {
    start: offset,
    end: offset + byteLength - 1,
  })) {
    const chunk = read as Buffer;
    // Values are little-endian, so an exponent is in a value's last two bytes.
    for (let at = width - 2; at < chunk.length; at += width) {
      if ((chunk.readUInt16LE(at) & mask) === mask) return false;
    }
  }
  return true;
}
