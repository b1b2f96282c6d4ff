import { expect, it } from '@jest/globals';
import type { CheckpointPublished } from '../records/types.js';
import { judgeKl } from './kl.js';

it.each([
  [0.1, 'pass', 'KL from base is 0.1000, within the bound of 0.1'],
  [0.11, 'fail', 'KL from base is 0.1100, past the bound of 0.1'],
  [NaN, 'unknown', 'no KL was reported'],
  [null, 'unknown', 'no KL was reported'],
])('judges a KL of %p: %s', (kl, verdict, reason) => {
  const candidate = { parent: 'base', kl } as CheckpointPublished;
  expect(judgeKl(candidate, 0.1)).toMatchObject({ verdict, reason });
});
