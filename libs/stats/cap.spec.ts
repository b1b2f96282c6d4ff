import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { capOf } from './cap.js';
import { sum } from './sum.js';

describe('capOf', () => {
  it.each([
    [[90, 5, 5], 0.5, 0, 10],
    [[90, 80, 5, 5, 5, 5], 0.25, 0, 10],
    [[90], 0.25, 30, 10],
    [[90, 7], 0.25, 0, 7],
    [[90, 0], 0.25, 0, 90],
  ])('of %j at %d, with %d exempt, is %d', (totals, share, exempt, cap) => {
    expect(capOf(totals, share, exempt)).toBeCloseTo(cap);
  });

  it('leaves the largest exactly its share, or less untouched', () => {
    const totals = fc.array(fc.integer({ min: 1, max: 1000 }), { minLength: 10, maxLength: 30 });
    const property = fc.property(totals, fc.integer({ min: 10, max: 100 }), (all, percent) => {
      const cap = capOf(all, percent / 100);
      const capped = all.map((total) => Math.min(total, cap));
      const before = Math.max(...all) / sum(all);
      expect(Math.max(...capped) / sum(capped)).toBeCloseTo(Math.min(before, percent / 100), 9);
    });
    fc.assert(property, { seed: 1 });
  });
});
