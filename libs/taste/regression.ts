import { sigmoid } from '../follow-ups/model.js';
import { minimize } from '../follow-ups/training/minimize.js';
import { BIAS, BUCKETS, vectorOf, type Vector } from './features.js';

export interface Example {
  vector: Vector;
  target: number;
  weight: number;
  /** Log odds that it has before any weight counts. */
  offset: number;
}

export interface Restraint {
  penalty: number;
  biasPenalty: number;
  /** How many of the largest weights are kept. */
  most: number;
  /** Other buckets get no weight. */
  allows?: (bucket: number) => boolean;
}

/** Weights are stored as whole multiples of its inverse. */
export const PRECISION = 1000;

/** Each bucket's place in the search, from 1. A fit leaves it zeroed for the next. */
const places = new Int32Array(BUCKETS);

/** Minimises the weighted log loss plus `penalty` / 2 times the squared weights. */
export function regress(examples: Example[], restraint: Restraint): Vector {
  const { most, allows } = restraint;
  const used: number[] = [];
  for (const { vector } of examples) {
    for (const bucket of vector.buckets) {
      if (places[bucket] === 0 && (allows?.(bucket) ?? true)) places[bucket] = used.push(bucket);
    }
  }
  const solution = minimize((position, gradient) => {
    let loss = 0;
    for (let at = 1; at < position.length; at++) {
      const penalty = at === places[BIAS] ? restraint.biasPenalty : restraint.penalty;
      loss += (penalty / 2) * position[at]! * position[at]!;
      gradient[at] = penalty * position[at]!;
    }
    for (const example of examples) loss += addLoss(example, position, gradient);
    // Place 0 stands for every bucket that is not allowed, and so must stay at zero.
    gradient[0] = 0;
    return loss;
  }, used.length + 1);
  for (const bucket of used) places[bucket] = 0;

  const weights = used
    .map((bucket, at): [number, number] => [
      bucket,
      Math.round(PRECISION * solution[at + 1]!) / PRECISION,
    ])
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  return vectorOf(new Map(weights.slice(0, most)));
}

function addLoss(example: Example, position: Float64Array, gradient: Float64Array): number {
  const { vector, target, weight, offset } = example;
  const { buckets, values } = vector;
  let odds = offset;
  for (let at = 0; at < buckets.length; at++)
    odds += position[places[buckets[at]!]!]! * values[at]!;
  const error = weight * (sigmoid(odds) - target);
  for (let at = 0; at < buckets.length; at++)
    gradient[places[buckets[at]!]!]! += error * values[at]!;
  return weight * (Math.max(odds, 0) + Math.log1p(Math.exp(-Math.abs(odds))) - target * odds);
}
