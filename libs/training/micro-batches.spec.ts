import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SMALL_CONFIG } from '../../test/model-fixtures.js';
import { configSchema } from '../model/config.js';
import { MEGABYTE, microBatches, needsRecomputing, rowBytes } from './micro-batches.js';

const config = configSchema.parse(SMALL_CONFIG);
const span = (length: number, picks = 1) => ({
  tokens: new Int32Array(length),
  start: 0,
  picks: Array<number>(picks).fill(0),
});

it('places every row once, and only a row that is alone exceeds the budget', () => {
  const sizes = fc.array(
    fc.tuple(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 99 })),
  );
  const property = fc.property(sizes, fc.integer({ min: 1, max: 20 }), (sizes, budget) => {
    const rows = sizes.map(([length, picks]) => span(length, picks));
    const runs = microBatches(rows, config, budget);
    expect(runs.flat()).toHaveLength(rows.length);
    expect(new Set(runs.flat()).size).toBe(rows.length);
    for (const run of runs.filter(({ length }) => length > 1)) {
      const length = Math.max(...run.map(({ tokens }) => tokens.length));
      const picks = Math.max(...run.map(({ picks }) => picks.length));
      expect(run.length * rowBytes(config, length, picks)).toBeLessThanOrEqual(budget * MEGABYTE);
    }
  });
  fc.assert(property, { seed: 1 });
});

it('pads a short row only to fill a small run', () => {
  const runs = microBatches(
    [10, 200, 190, 20, 180].map((length) => span(length)),
    config,
    1000,
  );
  expect(runs.map((run) => run.map(({ tokens }) => tokens.length))).toEqual([
    [200, 190, 180],
    [20, 10],
  ]);
});

it('recomputes only for a row that exceeds the budget', () => {
  const budget = rowBytes(config, 100, 1) / MEGABYTE;
  expect(needsRecomputing([span(100), span(100)], config, budget)).toBe(false);
  expect(needsRecomputing([span(5), span(101)], config, budget)).toBe(true);
});
