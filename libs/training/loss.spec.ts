import { expect, it } from '@jest/globals';
import { gradients } from '../model/graph/gradients.js';
import { constant, input } from '../model/graph/nodes.js';
import { compile } from '../model/graph/runtime.js';
import { mapValues, scalar } from '../model/tensor.js';
import { policyLoss } from './loss.js';

// With a clip of 0.2 and a cap of 10. Unclipped, the loss and its gradient are both −ratio × A.
it.each([
  { ratio: 1, advantage: 2, loss: -2, gradient: -2, clipped: 0 },
  { ratio: 1.1, advantage: -1, loss: 1.1, gradient: 1.1, clipped: 0 },
  { ratio: 1.5, advantage: 2, loss: -2.4, gradient: 0, clipped: 1 },
  { ratio: 0.5, advantage: 2, loss: -1, gradient: -1, clipped: 0 },
  { ratio: 0.5, advantage: -2, loss: 1.6, gradient: 0, clipped: 1 },
  { ratio: 1.5, advantage: -2, loss: 3, gradient: 3, clipped: 0 },
  { ratio: 1e60, advantage: -2, loss: 20, gradient: 0, clipped: 1 },
  { ratio: 1.5, advantage: 0, loss: 0, gradient: 0, clipped: 0 },
])('ratio $ratio, advantage $advantage: loss $loss', async ({ ratio, advantage, ...expected }) => {
  const trainerLogprobs = input('logprob');
  const terms = policyLoss({ clip_ratio: 0.2, max_ratio: 10, kl_weight: 0 })({
    trainerLogprobs,
    servedLogprobs: constant(-1 - Math.log(ratio)),
    anchorLogprobs: constant(-7),
    advantages: constant(advantage),
    isGenerated: constant(1),
  });
  const program = await compile({
    ...terms,
    ...gradients(terms.loss, { gradient: trainerLogprobs }),
  });

  const actual = mapValues(await program.run({ logprob: scalar(-1) }), ({ data }) => data[0]);
  const wanted = { ...expected, ratio: Math.min(ratio, 10) };
  expect(actual).toEqual(mapValues(wanted, (value) => expect.closeTo(value, 4)));
});

// At a logprob of −1, with a weight of 0.1 and no advantage.
it.each([
  { anchor: -4, generated: 1, loss: 0.45, gradient: 0.3 },
  { anchor: -0.5, generated: 1, loss: 0.0125, gradient: -0.05 },
  { anchor: 0, generated: 0, loss: 0, gradient: 0 },
])('an anchor at $anchor adds $loss', async ({ anchor, generated, loss, gradient }) => {
  const trainerLogprobs = input('logprob');
  const terms = policyLoss({ clip_ratio: 0.2, max_ratio: 10, kl_weight: 0.1 })({
    trainerLogprobs,
    servedLogprobs: constant(-1),
    anchorLogprobs: constant(anchor),
    advantages: constant(0),
    isGenerated: constant(generated),
  });
  const program = await compile({
    ...terms,
    ...gradients(terms.loss, { gradient: trainerLogprobs }),
  });

  const actual = mapValues(await program.run({ logprob: scalar(-1) }), ({ data }) => data[0]);
  expect(actual).toMatchObject({
    loss: expect.closeTo(loss, 5),
    gradient: expect.closeTo(gradient, 5),
  });
});
