import { expect, it } from '@jest/globals';
import { defineReward } from '../../libs/rewards/settings.js';
import { bestThreshold, gain, outcomeOf, REWARDS, summarise } from './outcomes.js';

const pause = { user_id: 'simulated-1', prompt: '', rest: ' ab' };
const answer = (...steps: [string, number][]) =>
  steps.map(([text, probability]) => ({ text, probability }));

const greedy = [
  answer([' a', 0.9], [' ab', 0.8]),
  answer([' x', 0.6], [' xy', 0.5]),
  answer([' ', 0.4], [' z', 0.1]),
  answer([' y', 0.2], [' yy', 0.2]),
  answer(),
];
const pauses = greedy.map(() => pause);
const always = greedy.map((one) => outcomeOf(pause, one.slice(0, 1)));

it('pays what the tab preset does', () => {
  const { not_shown, ...paid } = REWARDS;
  const { terms } = defineReward({ preset: 'tab' });
  expect(Object.fromEntries(terms.map(({ measure, weight }) => [measure, weight]))).toEqual(paid);
  expect(not_shown).toBe(0);
});

it('sums up what answers earned', () => {
  expect(summarise(always)).toMatchObject({
    requests: 5,
    shown: { mean: 0.8, standard_error: expect.closeTo(0.2, 9) },
    accept_rate: { mean: 0.5 },
    tokens: 1,
    accepted_characters: { mean: 0.6 },
    blank: 0.5,
    reward: { mean: 0.2 },
  });
});

it('finds the threshold that earns most, at each length', () => {
  const [one, two] = [bestThreshold(pauses, greedy, 1), bestThreshold(pauses, greedy, 2)];
  expect([one.threshold, summarise(one.outcomes).reward.mean]).toEqual([0.4, 0.25]);
  expect([two.threshold, summarise(two.outcomes).reward.mean]).toEqual([0.8, 0.15]);
  expect(gain(one.outcomes, always)).toEqual({
    mean: 0.05,
    standard_error: expect.closeTo(0.05, 9),
  });
});

it('never splits equally likely answers, and shows none when all lose', () => {
  const tied = [answer([' a', 0.5]), ...Array.from({ length: 4 }, () => answer([' x', 0.5]))];
  expect(summarise(bestThreshold(pauses, tied, 1).outcomes).shown.mean).toBe(0);
});
