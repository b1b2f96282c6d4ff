import { mapValues, zeros, type Tensors } from '../model/tensor.js';
import type { TrainingSettings } from './settings.js';

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-8;

export interface AdamState {
  /** Steps taken since the first adapter, across batches. */
  readonly step: number;
  /** Running means of each gradient and of its square. */
  readonly first: Tensors;
  readonly second: Tensors;
}

export function zerosLike(tensors: Tensors): Tensors {
  return mapValues(tensors, ({ shape }) => zeros(shape));
}

export function initialAdam(parameters: Tensors): AdamState {
  return { step: 0, first: zerosLike(parameters), second: zerosLike(parameters) };
}

/** Scales the gradients together so that their joint length is at most `maxNorm`. */
export function clipGradients(gradients: Tensors, maxNorm: number): Tensors {
  let squares = 0;
  for (const { data } of Object.values(gradients)) {
    for (const value of data) squares += value * value;
  }
  const scale = maxNorm / Math.sqrt(squares);
  if (scale >= 1) return gradients;
  return mapValues(gradients, ({ data, shape }) => ({ data: data.map((g) => g * scale), shape }));
}

/** One step of AdamW. Changes none of its arguments. */
export function adamStep(
  parameters: Tensors,
  gradients: Tensors,
  state: AdamState,
  { learning_rate, weight_decay }: Pick<TrainingSettings, 'learning_rate' | 'weight_decay'>,
): { parameters: Tensors; state: AdamState } {
  const step = state.step + 1;
  const firstCorrection = 1 - BETA_1 ** step;
  const secondCorrection = 1 - BETA_2 ** step;
  const next = { parameters: zerosLike(parameters), state: { ...initialAdam(parameters), step } };

  for (const [name, { data: values }] of Object.entries(parameters)) {
    const gradient = gradients[name]!.data;
    const [oldFirst, first] = [state.first[name]!.data, next.state.first[name]!.data];
    const [oldSecond, second] = [state.second[name]!.data, next.state.second[name]!.data];
    const updated = next.parameters[name]!.data;

    for (let i = 0; i < values.length; i++) {
      first[i] = BETA_1 * oldFirst[i]! + (1 - BETA_1) * gradient[i]!;
      second[i] = BETA_2 * oldSecond[i]! + (1 - BETA_2) * gradient[i]! * gradient[i]!;
      const spread = Math.sqrt(second[i]! / secondCorrection) + EPSILON;
      const direction = first[i]! / firstCorrection / spread;
      updated[i] = values[i]! - learning_rate * (direction + weight_decay * values[i]!);
    }
  }
  return next;
}
