import { getHeapStatistics } from 'node:v8';
import { expect, it } from '@jest/globals';
import { memoryShortage } from './headroom.js';

const MB = 2 ** 20;

it.each([
  [80, 100, null],
  [90, 0, expect.stringContaining('--max-old-space-size')],
  [80, 130, expect.stringContaining('dedup_horizon')],
])('judges an old generation %d%% full with %d outside it', (used, external, answer) => {
  const heap = {
    ...getHeapStatistics(),
    heap_size_limit: (100 + 48) * MB,
    used_heap_size: used * MB,
    external_memory: external * MB,
  };
  expect(memoryShortage(heap, 200 * MB)).toEqual(answer);
});
