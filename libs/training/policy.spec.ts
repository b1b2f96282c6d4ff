import { describe, expect, it } from '@jest/globals';
import { batchRow, largestGap, randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { toExample, type Example } from './batch.js';
import { policyLoss } from './loss.js';
import { Policy } from './policy.js';
import { trainingSettings } from './settings.js';

const model = await randomModel();
const adapter = randomAdapter(model);
const policy = new Policy(model, policyLoss(trainingSettings.parse({})));

// The rows differ in length, in generated tokens and in temperature, and one has a gap in its mask.
const rows = [
  batchRow([1, 2, 3, 4, 5, 6], [7, 8, 9], { temperature: 0.7, advantage: 1.5 }),
  batchRow([22], [3], { temperature: 1.3, advantage: -1 }),
  batchRow([9, 8, 7], [6, 5], { loss_mask: [0, 1, 0, 0, 1], advantage: 0.5 }),
].map(toExample);

/** Served slightly off the trainer's logprobs, so that ratios are neither 1 nor clipped. */
const examples: Example[] = [];
for (const row of rows) {
  const distributions = await policy.distributions([row], adapter);
  const servedLogprobs = distributions.map((all, at) => all[row.targets[at]!]! - 0.05);
  examples.push({ ...row, servedLogprobs });
}
const backward = await policy.backward(examples, adapter);

/** The loss written out again, from the forward graph, one unpadded row at a time. */
async function lossWith(name: string, data: Float32Array): Promise<number> {
  const matrices = { ...adapter.matrices, [name]: { ...adapter.matrices[name]!, data } };
  let loss = 0;
  for (const example of examples) {
    const distributions = await policy.distributions([example], { ...adapter, matrices });
    for (const [at, all] of distributions.entries()) {
      loss -=
        example.advantage * Math.exp(all[example.targets[at]!]! - example.servedLogprobs[at]!);
    }
  }
  return loss;
}

describe('the gradient graph', () => {
  it('reports terms for generated tokens alone', () => {
    const { ratio, loss } = backward;
    const expected = Math.exp(0.05);
    expect(ratio).toEqual(Array(6).fill(expect.closeTo(expected, 4)));
    expect(loss).toEqual(
      [1.5, 1.5, 1.5, -1, 0.5, 0.5].map((a) => expect.closeTo(-a * expected, 4)),
    );
  });

  it('gives the same gradients when it recomputes its layers', async () => {
    const deep = await randomModel({ num_hidden_layers: 4 });
    const gradientsWith = async (recomputes: boolean) => {
      const one = new Policy(deep, policyLoss(trainingSettings.parse({})), { recomputes });
      const { gradients } = await one.backward(rows, randomAdapter(deep));
      return Object.values(gradients).flatMap(({ data }) => [...data]);
    };
    const held = await gradientsWith(false);
    expect(Math.max(...held)).toBeGreaterThan(0.01);
    expect(largestGap(await gradientsWith(true), held)).toBeLessThan(1e-5);
  });

  it.each(Object.keys(adapter.matrices))('matches finite differences for %s', async (name) => {
    const step = 3e-3;
    const { data } = adapter.matrices[name]!;
    const gradient = backward.gradients[name]!.data;

    let error = 0;
    for (const at of data.keys()) {
      const above = await lossWith(name, data.with(at, data[at]! + step));
      const below = await lossWith(name, data.with(at, data[at]! - step));
      error += ((above - below) / (2 * step) - gradient[at]!) ** 2;
    }
    expect(Math.sqrt(error) / Math.hypot(...gradient)).toBeLessThan(5e-3);
  });
});
