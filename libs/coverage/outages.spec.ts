import { describe, expect, it } from '@jest/globals';
import { runOnce, type Name } from '../../load-tests/coverage/scenarios.js';
import { slicesOf, type Arrival } from '../../load-tests/coverage/traffic.js';
import { firstOutage } from './outages.js';
import { coverageSettings } from './settings.js';
import { evidenceOfChange, Window } from './window.js';

/** Episodes from one time until another, each of a user of its own. */
const run = (from: number, until: number, covered: boolean, fields: Partial<Arrival> = {}) =>
  Array.from({ length: until - from }, (_, at): Arrival => {
    return { time: from + at, unit: from + at, checkpoint: 'base', covered, ...fields };
  });

const find = (...runs: Arrival[][]) =>
  firstOutage(slicesOf(runs.flat()), 0, coverageSettings.parse({}));

describe('a window', () => {
  it('gives each unit one vote', () => {
    const arrivals = [
      run(0, 90, false, { unit: -1 }),
      run(90, 100, true, { unit: -1 }),
      run(100, 101, true),
    ];
    const { units, share } = new Window(slicesOf(arrivals.flat()));
    expect([units, share]).toEqual([2, expect.closeTo(0.55)]);
  });

  it('weighs a change as half the G statistic of its table', () => {
    const [a, b] = [
      [run(0, 30, true), run(30, 40, false)],
      [run(40, 45, true), run(45, 60, false)],
    ].map((runs) => new Window(slicesOf(runs.flat())));
    const cells = [
      [30, 70 / 3],
      [10, 50 / 3],
      [5, 35 / 3],
      [15, 25 / 3],
    ] as const;
    const half = cells.reduce((sum, [seen, due]) => sum + seen * Math.log(seen / due), 0);
    expect(evidenceOfChange(a!, b!)).toBeCloseTo(half);
  });
});

describe('an outage', () => {
  it.each([
    ['inside the cohort', [run(0, 200, true), run(200, 240, false), run(240, 400, true)], 200, 240],
    ['at the start of the first', [run(0, 40, false), run(40, 400, true)], 0, 40],
    ['of the whole cohort', [run(-100, 0, true), run(0, 40, false)], 0, 40],
    [
      'that outlasts a promotion',
      [run(0, 100, true), run(100, 200, false), run(200, 300, false, { checkpoint: 'b' })],
      100,
      300,
    ],
    [
      'before another',
      [run(0, 100, true), run(100, 120, false), run(120, 300, true), run(300, 400, false)],
      100,
      120,
    ],
  ])('is found %s', (_, runs, arrived_from, arrived_until) => {
    expect(find(...runs)).toEqual({ arrived_from, arrived_until, usual: 1, found: 0 });
  });

  it('is not found in what was sealed, or in a signal that has only now come', () => {
    expect(find(run(-300, -200, true), run(-200, 0, false), run(0, 100, true))).toBeNull();
  });
});

describe('among simulated users', () => {
  const holds = (name: Name) =>
    [1, 2, 3].flatMap(
      (seed) => runOnce(name, { users: 1000, episodes: 2048, coverage: 0.8 }, seed) ?? [],
    );

  it.each<Name>([
    'nothing changes',
    'five silent users flood a fifth of it',
    'it falls evenly to a third',
    'a new checkpoint draws a third as much',
  ])('there is no hold when %s', (name) => expect(holds(name)).toEqual([]));

  it.each<Name>(['none in a twentieth', 'none from a promotion on'])(
    'the hold names the period with %s',
    (name) => {
      expect(holds(name).filter(({ named, excess }) => named > 0.95 && excess < 0.05)).toHaveLength(
        3,
      );
    },
  );
});
