import { describe, expect, it } from '@jest/globals';
import { addUnit } from '../../load-tests/canary/arms.js';
import { seededRandom } from '../model/random.js';
import { clusteredMean, noUnits } from './clustered.js';
import { anyLook, difference, intervalOf, ONE_LOOK, relativeChange } from './sequential.js';

function meanOf(units: [episodes: number, mean: number][]) {
  const sums = noUnits();
  for (const [episodes, mean] of units) addUnit(sums, episodes, mean);
  return clusteredMean(sums);
}

const retained = (count: number, players: number) =>
  meanOf(Array.from({ length: players }, (_, player) => [1, Number(player < count)]));

describe('a clustered mean', () => {
  it('counts a heavy unit for ten episodes, and each unit as one draw', () => {
    const { mean, standard_error } = meanOf([
      [5000, 1],
      [4, 0.5],
      [6, 0],
    ]);
    expect(mean).toBeCloseTo(12 / 20, 12);
    // The weighted residuals are 4, -0.4 and -3.6.
    expect(standard_error ** 2).toBeCloseTo((29.12 / 400) * (3 / 2) + 1 / 9, 12);
  });

  it('is not sure of a value merely because every unit had it', () => {
    expect(retained(0, 40)).toEqual({ mean: 0, standard_error: 1 / 40 });
  });
});

describe('one look', () => {
  it("agrees with the public test of Cookie Cats' seven-day retention", () => {
    const [gate30, gate40] = [retained(8502, 44_700), retained(8279, 45_489)];
    const change = difference(gate30, gate40);
    expect(change.mean / change.standard_error).toBeCloseTo(3.16, 2);
    const { low, high } = intervalOf(change, ONE_LOOK);
    expect([low, high]).toEqual([expect.closeTo(0.00312, 5), expect.closeTo(0.01328, 5)]);
  });
});

describe('a relative change', () => {
  const [a, b] = [
    { mean: 0.5, standard_error: 0.03 },
    { mean: 0.4, standard_error: 0.05 },
  ];

  it('is bounded by the ratios that a test would just refuse', () => {
    const { change, low, high } = relativeChange(a, b, 2)!;
    const z = (ratio: number) => (0.5 - ratio * 0.4) / Math.hypot(0.03, ratio * 0.05);
    expect([change, z(1 + low), z(1 + high)]).toEqual(
      [0.25, 2, -2].map((x) => expect.closeTo(x, 9)),
    );
  });

  it('is a rise when a negative value gets nearer to 0, and unknown from a value near 0', () => {
    const { change, low, high } = relativeChange({ ...a, mean: -0.3 }, { ...b, mean: -0.4 }, 2)!;
    expect([change, low < change && change < high]).toEqual([expect.closeTo(0.25), true]);
    expect(relativeChange(a, { ...b, mean: 0.09 }, 2)).toBeNull();
  });
});

describe('constant looking', () => {
  it('fools the interval of one look, and not the sequential one', () => {
    const fooled = { once: 0, always: 0 };
    for (let run = 0; run < 500; run++) {
      const random = seededRandom('coin', run);
      const missed = { once: 0, always: 0 };
      for (let tosses = 1, total = 0; tosses <= 1000; tosses++) {
        total += random() < 0.5 ? 1 : -1;
        const z = Math.abs(total) / Math.sqrt(tosses);
        if (z > ONE_LOOK) missed.once = 1;
        if (z > anyLook(1 / Math.sqrt(tosses), 0.3, 0.05)) missed.always = 1;
      }
      fooled.once += missed.once / 500;
      fooled.always += missed.always / 500;
    }
    expect(fooled.once).toBeGreaterThan(0.3);
    expect(fooled.always).toBeLessThanOrEqual(0.05);
    expect(fooled.always).toBeGreaterThan(0.01);
  });
});
