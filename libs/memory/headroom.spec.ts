import { getHeapStatistics } from 'node:v8';
import { expect, it } from '@jest/globals';
import { memoryShortage } from './headroom.js';

it.each([
  [80, 100, null],
  [90, 0, expect.stringContaining('--max-old-space-size')],
  [80, 130, expect.stringContaining('dedup_horizon')],
])('judges a heap %d%% full with %d outside it', (used_heap_size, external_memory, answer) => {
  const heap = { ...getHeapStatistics(), heap_size_limit: 100, used_heap_size, external_memory };
  expect(memoryShortage(heap, 200)).toEqual(answer);
});
