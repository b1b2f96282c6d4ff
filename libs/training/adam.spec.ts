import { describe, expect, it } from '@jest/globals';
import type { Tensors } from '../model/tensor.js';
import { adamStep, clipGradients, initialAdam } from './adam.js';

const w = (...values: number[]): Tensors => ({
  w: { data: Float32Array.from(values), shape: [values.length] },
});
const near = (...values: number[]) => values.map((value) => expect.closeTo(value, 5));

describe('AdamW', () => {
  it('takes two steps as worked out by hand', () => {
    const settings = { learning_rate: 0.1, weight_decay: 0 };
    const one = adamStep(w(1, 1), w(2, 0), initialAdam(w(1, 1)), settings);
    expect([...one.parameters.w!.data]).toEqual(near(0.9, 1));

    // m = 0.9 × 0.2 − 0.1 = 0.08, v = 0.999 × 0.004 + 0.001 = 0.004996,
    // and the direction is (0.08 / 0.19) / √(0.004996 / 0.001999) = 0.266337.
    const two = adamStep(one.parameters, w(-1, 0), one.state, settings);
    expect([...two.parameters.w!.data]).toEqual(near(0.8733663, 1));
    expect(two.state.step).toBe(2);
  });

  it('decays weights apart from the gradient', () => {
    const settings = { learning_rate: 0.1, weight_decay: 0.5 };
    const { parameters } = adamStep(w(2, 2), w(0, 100), initialAdam(w(2, 2)), settings);
    expect([...parameters.w!.data]).toEqual(near(1.9, 1.8));
  });
});

it('clips the joint length of all gradients', () => {
  const gradients = { a: w(3).w!, b: w(4).w! };
  const { a, b } = clipGradients(gradients, 1);
  expect([...a!.data, ...b!.data]).toEqual(near(0.6, 0.8));
  expect(clipGradients(gradients, 6)).toEqual(gradients);
});
