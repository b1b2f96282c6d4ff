import { expect, it } from '@jest/globals';
import { loadConfig } from '../../libs/config/load.js';
import { seededRandom } from '../../libs/model/random.js';
import { Population, type Harm } from './population.js';
import { outcomesOf } from './rollout.js';

// docs/canary.md has the full runs. These are small enough for every change.
const MARGIN = 0.15;
const margins = { reward: MARGIN, edit_persistence: MARGIN, dissatisfied: MARGIN, latency: 0.3 };
const { policies } = loadConfig({ flags: { policies: { tab: { canary: { margins } } } } });
const outcomes = (harm: Harm) =>
  outcomesOf(
    { settings: policies.get('tab')!, users: 2400, looks: 48, incumbent: 'old', harm },
    100,
  );

it('the simulated users are very unequal', () => {
  const population = new Population(20_000, seededRandom(1));
  const counts = Array<number>(population.users).fill(0);
  for (let left = population.episodesADay; left > 0; left--) counts[population.next()]!++;
  counts.sort((a, b) => b - a);
  const ofTopPercent = counts.slice(0, 200).reduce((a, b) => a + b) / population.episodesADay;
  expect([counts[10_000], ofTopPercent]).toEqual([2, expect.closeTo(0.3, 1)]);
});

it('an identical candidate is mostly promoted, and seldom called harmful', () => {
  const { promoted, rolled_back } = outcomes({});
  expect(promoted).toBeGreaterThanOrEqual(0.8);
  expect(rolled_back).toBeLessThanOrEqual(0.05);
});

it('one that is worse by the margin is seldom promoted, and by twice that rolled back', () => {
  expect(outcomes({ edit_persistence: MARGIN }).promoted).toBeLessThanOrEqual(0.05);
  expect(outcomes({ dissatisfied: 2 * MARGIN }).rolled_back).toBeGreaterThanOrEqual(0.8);
});
