import { describe, expect, it } from '@jest/globals';
import { pairedChange } from './paired.js';

const logFactorial = (n: number): number => (n < 2 ? 0 : Math.log(n) + logFactorial(n - 1));

/** Every outcome of so many pairs, with its interval, and its probability under given shares. */
function outcomesOf(pairs: number) {
  const upTo = (last: number) => Array.from({ length: last + 1 }, (_, count) => count);
  return upTo(pairs).flatMap((lost) =>
    upTo(pairs - lost).map((gained) => {
      const same = pairs - lost - gained;
      const ways =
        logFactorial(pairs) - [lost, gained, same].reduce((t, n) => t + logFactorial(n), 0);
      const chance = (loss: number, gain: number) =>
        Math.exp(ways) * loss ** lost * gain ** gained * (1 - loss - gain) ** same;
      return { ...pairedChange({ pairs, lost, gained }), chance };
    }),
  );
}

describe('the change in paired outcomes', () => {
  it.each([1, 5, 10, 20, 50, 100])('keeps its error rates with %i pairs, by enumeration', (n) => {
    const outcomes = outcomesOf(n);
    const shares = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.8];
    for (const loss of shares) {
      for (const gain of shares.filter((share) => share + loss <= 1)) {
        const chanceOf = (test: (outcome: (typeof outcomes)[number]) => boolean) =>
          outcomes.filter(test).reduce((total, { chance }) => total + chance(loss, gain), 0);
        const truth = gain - loss;
        expect(chanceOf(({ low, high }) => low <= truth && truth <= high)).toBeGreaterThan(0.95);
        if (truth === 0) expect(chanceOf(({ high }) => high < 0)).toBeLessThan(0.025);
      }
    }
  });

  it('has a width when no pair differs', () => {
    // With none lost, the bound d solves (100 d - 1)² = 1.96² × 100 d (1 - d).
    expect(pairedChange({ pairs: 100, lost: 0, gained: 0 })).toEqual({
      change: 0,
      low: expect.closeTo(-0.0545, 4),
      high: expect.closeTo(0.0545, 4),
    });
  });

  it("excludes zero where McNemar's corrected test does", () => {
    for (const { lost, gained } of [0, 3, 10].flatMap((gained) =>
      Array.from({ length: 25 }, (_, more) => ({ gained, lost: gained + more + 1 })),
    )) {
      const isSignificant = (lost - gained - 1) ** 2 / (lost + gained) > 3.8415;
      expect(pairedChange({ pairs: 60, lost, gained }).high < 0).toBe(isSignificant);
    }
  });
});
