import { join } from 'node:path';
import { InputError } from '../errors/errors.js';
import {
  initialAdapter,
  OPTIMIZER_FILE,
  readAdapter,
  writeAdapter,
  type Adapter,
} from '../model/adapter.js';
import { optional } from '../model/files.js';
import type { Model } from '../model/model.js';
import { readSafetensors, writeSafetensors } from '../model/safetensors.js';
import { findNonFinite, mapValues, sameShape, scalar, type Tensor } from '../model/tensor.js';
import { initialAdam, type AdamState } from './adam.js';
import type { TrainingSettings } from './settings.js';

/** Everything that the next update continues from. */
export interface Checkpoint {
  readonly adapter: Adapter;
  readonly optimizer: AdamState;
}

/** Equal to the base model. */
export function initialCheckpoint({ config }: Model, settings: TrainingSettings): Checkpoint {
  const { lora_rank: rank, lora_alpha: alpha, seed } = settings;
  const adapter = initialAdapter(config, { rank, alpha, seed });
  return { adapter, optimizer: initialAdam(adapter.matrices) };
}

/** An adapter with no optimiser file, as another trainer leaves it, starts a fresh optimiser. */
export async function readCheckpoint(dir: string, model: Model): Promise<Checkpoint> {
  const adapter = await readAdapter(dir, model.config);
  const path = join(dir, OPTIMIZER_FILE);
  const stored = await optional(readSafetensors(path));
  if (!stored) return { adapter, optimizer: initialAdam(adapter.matrices) };

  const take = (name: string, shape: readonly number[]): Tensor => {
    const tensor = stored[name];
    if (tensor && sameShape(tensor.shape, shape)) return tensor;
    throw new InputError(`${path} does not match the adapter beside it at ${name}`);
  };
  const optimizer = {
    step: take('step', []).data[0]!,
    first: mapValues(adapter.matrices, ({ shape }, name) => take(`${name}.exp_avg`, shape)),
    second: mapValues(adapter.matrices, ({ shape }, name) => take(`${name}.exp_avg_sq`, shape)),
  };
  return { adapter, optimizer };
}

/** Writes nothing unless every value is finite. The moments go under PyTorch's names. */
export async function writeCheckpoint(
  dir: string,
  { adapter, optimizer }: Checkpoint,
  model: Model,
): Promise<void> {
  const state: Record<string, Tensor> = { step: scalar(optimizer.step) };
  for (const name of Object.keys(adapter.matrices)) {
    state[`${name}.exp_avg`] = optimizer.first[name]!;
    state[`${name}.exp_avg_sq`] = optimizer.second[name]!;
  }
  const broken = findNonFinite(adapter.matrices) ?? findNonFinite(state);
  if (broken) throw diverged(broken);

  await writeSafetensors(join(dir, OPTIMIZER_FILE), state);
  await writeAdapter(dir, adapter, model);
}

/** The same matrices with no weight, which is the base model. */
export function withoutAdapter(adapter: Adapter): Adapter {
  return { ...adapter, alpha: 0 };
}

/** Training repeats exactly, so another attempt would diverge too. */
export function diverged(what: string): InputError {
  return new InputError(
    `training diverged (${what} is not finite) and wrote nothing; ` +
      "lower learning_rate, or check the batch's advantages and temperatures",
  );
}
