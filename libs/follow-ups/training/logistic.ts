import type { SparseVector } from '../features.js';
import { sigmoid } from '../model.js';
import { minimize } from './minimize.js';

export interface Sample {
  vector: SparseVector;
  label: 0 | 1;
  /** Log odds that the sample has before any weight counts. */
  offset?: number;
}

export interface Linear {
  bias: number;
  weights: Float64Array;
}

/** Minimises the summed log loss plus `penalty` / 2 times the squared weights. */
export function fitLogistic(samples: Sample[], dimensions: number, penalty: number): Linear {
  // Most dimensions occur in no sample, so the search leaves them out. Place 0 is the bias.
  const places = new Int32Array(dimensions);
  let used = 1;
  const packed = samples.map(({ vector }) => vector.indices.map((at) => (places[at] ||= used++)));

  const solution = minimize((position, gradient) => {
    let loss = 0;
    for (let at = 1; at < used; at++) {
      loss += (penalty / 2) * position[at]! * position[at]!;
      gradient[at] = penalty * position[at]!;
    }
    for (const [row, { vector, label, offset = 0 }] of samples.entries()) {
      const indices = packed[row]!;
      const { values } = vector;
      let odds = offset + position[0]!;
      for (let at = 0; at < indices.length; at++) odds += position[indices[at]!]! * values[at]!;
      loss += Math.max(odds, 0) + Math.log1p(Math.exp(-Math.abs(odds))) - label * odds;
      const error = sigmoid(odds) - label;
      gradient[0]! += error;
      for (let at = 0; at < indices.length; at++) gradient[indices[at]!]! += error * values[at]!;
    }
    return loss;
  }, used);

  const weights = Float64Array.from(places, (place) => (place === 0 ? 0 : solution[place]!));
  return { bias: solution[0]!, weights };
}
