import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { assign } from './assignment.js';

describe('assign', () => {
  it('gives a newcomer only what evens the shares', () => {
    const members = new Map(Object.entries({ new: [], a: [0, 2, 4], b: [1, 3, 5] }));
    expect(Object.fromEntries(assign([0, 1, 2, 3, 4, 5], members))).toEqual({
      a: [0, 2],
      b: [1, 3],
      new: [4, 5],
    });
  });

  it('leaves a single partition with its holder', () => {
    const members = new Map(Object.entries({ standby: [], leader: [0] }));
    expect(Object.fromEntries(assign([0], members))).toEqual({ leader: [0], standby: [] });
  });

  it('gives out each partition once and evenly, whatever the members say they own', () => {
    const claims = fc.array(fc.array(fc.nat(14)), { minLength: 1, maxLength: 8 });
    fc.assert(
      fc.property(fc.nat(12), claims, (count, owned) => {
        const partitions = Array.from({ length: count }, (_, partition) => partition);
        const shares = assign(partitions, new Map(owned.map((own, n) => [`m${n}`, own])));
        const sizes = [...shares.values()].map(({ length }) => length);
        expect([...shares.values()].flat().sort((a, b) => a - b)).toEqual(partitions);
        expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
        const again = assign(partitions, shares);
        expect(Object.fromEntries(again)).toEqual(Object.fromEntries(shares));
      }),
      { seed: 1 },
    );
  });
});
