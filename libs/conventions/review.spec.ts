import { describe, expect, it } from '@jest/globals';
import { seededRandom } from '../model/random.js';
import type { UnitSums } from '../stats/clustered.js';
import { creditOf, verdictOf, type Arms } from './credit.js';
import type { Derived } from './deriving/derive.js';
import { review, type Review } from './review.js';
import { conventionSettings } from './settings.js';
import type { Stored } from './stored.js';

const settings = conventionSettings.parse({ max_per_scope: 2 });
const rule = (written: string, preferred: string): Derived => ({
  ...{ language: 'Go', kind: 'tokens', written, preferred },
  ...{ corrected: 6, occasions: 7, contradicted: 0, users: 2, examples: [] },
});
const run = (known: Partial<Review>) =>
  review(
    { policy: 'p', scope: 's', stored: [], derived: [], arms: new Map(), now: 10, ...known },
    settings,
  );
function stored(derived: Derived, status: Stored['status']): Stored {
  const { type, ...fields } = run({ derived: [derived] })[0]!;
  return { ...fields, status, mark_reason: null, retired_at: status === 'retired' ? 10 : null };
}

/** Conversations of one episode each, which earns 1 or 0. */
const arm = (units: number, wins: number): UnitSums => ({
  ...{ units, w: units, ww: units },
  ...{ wm: wins, wwm: wins, wwmm: wins },
});
const HARM: Arms = { shown: arm(400, 80), held_out: arm(100, 60) };

describe("the review of a scope's conventions", () => {
  it('writes nothing while nothing changes', () => {
    expect(run({ stored: [stored(rule('a', 'b'), 'active')], derived: [rule('a', 'b')] })).toEqual(
      [],
    );
  });

  it.each<[string | null, Arms]>([
    ['harmful', HARM],
    ['no_gain', { shown: arm(80_000, 40_000), held_out: arm(20_000, 10_000) }],
    ['no_gain', { shown: arm(1600, 800), held_out: arm(400, 200) }],
    [null, { shown: arm(1600, 850), held_out: arm(400, 200) }],
    [null, { shown: arm(400, 200), held_out: arm(100, 50) }],
    [null, { shown: arm(400, 0), held_out: arm(29, 29) }],
  ])('retires as %s', (retired_reason, arms) => {
    const one = stored(rule('a', 'b'), 'active');
    expect(run({ stored: [one], arms: new Map([[one.id, arms]]) })).toMatchObject([
      { id: one.id, retired_reason, shown: arms.shown.units },
    ]);
  });

  it('retires one of formatting only for harm', () => {
    const one = stored({ ...rule('double', 'single'), kind: 'quotes' }, 'active');
    const reasonAt = (arms: Arms) =>
      run({ stored: [one], arms: new Map([[one.id, arms]]) })[0]!.retired_reason;
    expect(reasonAt({ shown: arm(80_000, 40_000), held_out: arm(20_000, 10_000) })).toBeNull();
    expect(reasonAt(HARM)).toBe('harmful');
  });

  it('brings no deleted insertion back by its other neighbour', () => {
    const derived = [rule('return', 'return await'), rule('get', 'get_await')];
    expect(
      run({ stored: [stored(rule('fetch', 'await fetch'), 'deleted')], derived }),
    ).toMatchObject([{ written: 'get' }]);
  });

  it('leaves a pinned one, whatever speaks against it', () => {
    const one = stored(rule('a', 'b'), 'pinned');
    expect(
      run({ stored: [one], arms: new Map([[one.id, HARM]]), derived: [rule('b', 'a')] }),
    ).toEqual([]);
  });

  it('retires the opposite of one that was pinned', () => {
    const both = [stored(rule('a', 'b'), 'pinned'), stored(rule('b', 'a'), 'active')];
    expect(run({ stored: both })).toMatchObject([{ written: 'b', retired_reason: 'contradicted' }]);
  });

  it('puts a convention in the place of its opposite, and keeps to the limit', () => {
    const full = [stored(rule('a', 'b'), 'active'), stored(rule('c', 'd'), 'active')];
    expect(run({ stored: full, derived: [rule('e', 'f'), rule('b', 'a')] })).toMatchObject([
      { written: 'a', retired_reason: 'contradicted' },
      { written: 'b', retired_reason: null },
    ]);
  });

  it('brings a retired one back only on new evidence, and a deleted one never', () => {
    const again = (status: Stored['status'], now: number) =>
      run({ stored: [stored(rule('a', 'b'), status)], derived: [rule('a', 'b')], now });
    const later = 10 + settings.lookback;
    expect(again('retired', later - 1)).toEqual([]);
    expect(again('retired', later)).toMatchObject([{ derived_at: later, retired_at: null }]);
    expect(again('deleted', 2 * later)).toEqual([]);
  });

  it('seldom retires one that gains just enough before max_units, however often it looks', () => {
    const random = seededRandom('looks');
    const isRetired = (): boolean => {
      const [units, wins] = [
        [0, 0],
        [0, 0],
      ] as [[number, number], [number, number]];
      for (let n = 1; n < settings.max_units; n++) {
        const side = random() < settings.hold_out ? 1 : 0;
        units[side]++;
        wins[side] += Number(random() < (side ? 0.5 : 0.5 + settings.min_gain));
        const arms = { shown: arm(units[0], wins[0]), held_out: arm(units[1], wins[1]) };
        if (n % 20 === 0 && verdictOf(creditOf(arms, settings), 'tokens', settings)) return true;
      }
      return false;
    };
    expect(Array.from({ length: 100 }, isRetired).filter(Boolean).length).toBeLessThanOrEqual(5);
  });
});
