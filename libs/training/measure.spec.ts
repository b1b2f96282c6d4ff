import { expect, it } from '@jest/globals';
import { batchRow, randomModel } from '../../test/model-fixtures.js';
import { toExample } from './batch.js';
import { checkLogprobGap } from './gap.js';
import { measureDrift, sample } from './measure.js';
import { trainingSettings } from './settings.js';

const settings = trainingSettings.parse({ max_logprob_gap: 1 });
const parent = { rank: 1, alpha: 1, matrices: {} };
const child = { ...parent };
const examples = [toExample(batchRow([1], [0, 1], { served: [Math.log(0.25), Math.log(0.5)] }))];

/** At each of two tokens, the parent gives ½ and ½, and the child ¾ and ¼. */
const policy = {
  model: await randomModel(),
  distributions: (_: unknown, adapter: unknown) => {
    const logprobs = Float32Array.from(adapter === parent ? [0.5, 0.5] : [0.75, 0.25], Math.log);
    return Promise.resolve([logprobs, logprobs]);
  },
};

it('measures KL from the parent, and entropy, per token', async () => {
  expect(await measureDrift(policy, { parent, child }, examples, settings)).toEqual({
    kl: expect.closeTo(0.130812, 5),
    entropy: expect.closeTo(0.562335, 5),
  });
});

it('measures the mean gap from the served logprobs, if there are any', async () => {
  expect(await checkLogprobGap(policy, parent, examples, settings)).toBeCloseTo(Math.LN2 / 2, 5);
  expect(await checkLogprobGap(policy, parent, [], settings)).toBeNull();
});

it('samples evenly spaced rows', () => {
  const rows = Array.from({ length: 10 }, (_, token) => toExample(batchRow([1], [token])));
  const picked = sample(rows, { ...settings, measured_rows: 4 });
  expect(picked.flatMap(({ targets }) => targets)).toEqual([0, 2, 5, 7]);
});
