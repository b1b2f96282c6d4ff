import { expect, it } from '@jest/globals';
import { memoryShortage } from './headroom.js';

it.each([
  [0.8, 150, null],
  [0.9, 0, expect.stringContaining('--max-old-space-size')],
  [0.8, 170, expect.stringContaining('dedup_horizon')],
])('judges a second thread with %d of its heap and %d bytes', (heapShare, bytes, answer) => {
  const main = { heapShare: 0.1, bytes: 40 };
  expect(memoryShortage([main, { heapShare, bytes }], 200)).toEqual(answer);
});
