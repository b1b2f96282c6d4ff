import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { inference, signal } from '../../test/events.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import type { EventInput } from '../events/input.js';
import { sum } from '../stats/sum.js';
import { price } from './reward.js';
import { defineReward, type RewardSettings } from './settings.js';

async function rewardOf(reward: RewardSettings, ...events: EventInput[]) {
  const pipeline = await SteppedPipeline.open({ policies: { default: { reward } } });
  try {
    await pipeline.send(0, ...events);
    await pipeline.runUntil(3_600_000);
    const rewards = await pipeline.records('rewards');
    expect(rewards).toHaveLength(1);
    return rewards[0]!;
  } finally {
    await pipeline.log.close();
  }
}

const agent: RewardSettings = { preset: 'agent' };
const step = (id: string, fields = {}) => inference('e', { id, ...fields });
const call = (id: string, status: string, fields = {}) =>
  signal('tool_call', 'e', { id, name: 'Edit', status, ...fields });
const kept = (weight?: number) => signal('edit_check', 'e', { edit_id: 'x', survival: 1, weight });
const score = (id: string, name: string, value: number, inference_id?: string) =>
  signal('feedback', 'e', { id, name, value, inference_id });

describe('an invalid tool call', () => {
  it.each<[string, boolean, EventInput[]]>([
    ['is the only call', true, [step('a'), call('1', 'invalid')]],
    ['follows a valid one', true, [step('a'), call('1', 'ok'), step('b'), call('2', 'invalid')]],
    ['comes before its inference', true, [call('1', 'invalid'), step('a')]],
    [
      'is of the last step, and an earlier step reports after it',
      true,
      [
        ...[step('a'), step('b')],
        call('2', 'invalid', { inference_id: 'b' }),
        call('1', 'ok', { inference_id: 'a' }),
      ],
    ],
    [
      "is last by the client's time",
      true,
      [
        step('a', { at: '2030-01-01T00:00:00Z' }),
        call('2', 'invalid', { at: '2030-01-01T00:00:02Z' }),
        call('1', 'ok', { at: '2030-01-01T00:00:01Z' }),
      ],
    ],
    [
      'names the last step, and an edit is reported after it',
      true,
      [
        step('a'),
        step('b'),
        call('1', 'invalid', { inference_id: 'b' }),
        signal('edit', 'e', { path: 'a' }),
      ],
    ],
    ['is mended by a valid call', false, [step('a'), call('1', 'invalid'), call('2', 'ok')]],
    [
      'is followed by an edit',
      false,
      [step('a'), call('1', 'invalid'), signal('edit', 'e', { path: 'a' })],
    ],
    ['is followed by an answer', false, [step('a'), call('1', 'invalid'), step('b')]],
    [
      'names an earlier step',
      false,
      [step('a'), step('b'), call('1', 'invalid', { inference_id: 'a' })],
    ],
  ])('that %s ends the episode: %s', async (_, ends, events) => {
    const reward = await rewardOf(agent, ...events, kept());
    expect(reward).toMatchObject({ ended_on_invalid_call: ends, excluded_reason: null });
    expect(reward.reward).toBeCloseTo(ends ? -2 : 1 - 0.1 - 0.25);
    expect(sum(Object.values(reward.terms))).toBeCloseTo(reward.reward);
  });

  it.each([
    ['terms_only', null],
    ['exclude', 'invalid_tool_call'],
  ] as const)(
    'at the end costs its term alone under %s',
    async (on_invalid_call, excluded_reason) => {
      const reward = await rewardOf({ ...agent, on_invalid_call }, step('a'), call('1', 'invalid'));
      expect(reward).toMatchObject({ reward: -0.35, excluded_reason });
    },
  );
});

describe('a kept edit', () => {
  it.each([
    [1, 0.15],
    [20, 0.25],
    [80, 1],
    [8000, 1],
    [undefined, 1],
  ])('of %s characters earns %d', async (size, earned) => {
    const reward = await rewardOf(agent, step('a'), kept(size));
    expect(reward).toMatchObject({ edit_persistence: 1, terms: { edit_persistence: earned } });
  });
});

describe('latency and length', () => {
  const settings: RewardSettings = {
    minimum: -9,
    terms: {
      latency: { weight: -0.1, missing: 3 },
      length: { weight: -1, missing: 0.5, scale: 4 },
    },
  };

  it('are summed over the inferences', async () => {
    const events = [step('a', { latency_ms: 1500 }), step('b', { latency_ms: 500 })];
    const { terms, measures } = await rewardOf(settings, ...events);
    expect(measures).toEqual({ latency: 2, length: Math.LN2 });
    expect(terms).toEqual({ latency: -0.2, length: -Math.LN2 });
  });

  it('take their stated values where they were not observed', async () => {
    const bare = step('a', { prompt_tokens: null, completion_tokens: null, logprobs: null });
    const { reward, measures } = await rewardOf(settings, bare);
    expect(measures).toEqual({});
    expect(reward).toBeCloseTo(-0.3 - 0.5);
  });
});

describe('feedback', () => {
  const stars = [score('1', 'stars', 5), score('2', 'stars', 1), score('3', 'stars', 3)];

  it.each([
    ['latest', 3],
    ['mean', 3],
    ['sum', 9],
    ['min', 1],
    ['max', 5],
  ] as const)('is combined by %s', async (combine, value) => {
    const settings = { minimum: 0, feedback: { stars: { weight: 2, missing: 0, combine } } };
    const reward = await rewardOf(settings, step('a'), ...stars, score('4', 'other', 100));
    expect(reward.terms).toEqual({ 'feedback.stars': 2 * value });
  });

  it('is held to its range', async () => {
    const settings: RewardSettings = {
      minimum: 0,
      feedback: { stars: { weight: 1, missing: 3, range: [1, 5] } },
    };
    expect((await rewardOf(settings, step('a'), score('1', 'stars', 1e300))).reward).toBe(5);
  });

  it('is credited to the episode, and to the step that it names', async () => {
    const reward = await rewardOf(
      { minimum: -9, feedback: { tests: { weight: 2, missing: 0.25 } } },
      ...[step('a'), step('b'), step('c')],
      ...[score('1', 'tests', 0, 'a'), score('2', 'unpriced', 1, 'b')],
      ...[score('3', 'tests', 1, 'nowhere'), score('4', 'tests', 1, 'c')],
    );
    expect(reward.reward).toBe(2);
    expect(reward.step_rewards).toEqual({ a: -0.5, c: 1.5 });
  });
});

it('gives a finite reward, at least the minimum, that its terms add up to', () => {
  const anyNumber = fc.double({ noNaN: true, noDefaultInfinity: true });
  const size = fc.double({ min: 0, noNaN: true, noDefaultInfinity: true });
  const share = fc.option(fc.double({ min: 0, max: 1, noNaN: true }));
  const weight = fc.double({ min: -1e6, max: 1e6, noNaN: true });
  const episodes = fc.record({
    ...{ edit_persistence: share, dissatisfied: share, edit_size: fc.option(size) },
    ...{ invalid_tool_calls: fc.nat(), declined_tool_calls: fc.nat(), completion_length: fc.nat() },
    ended_on_invalid_call: fc.boolean(),
    suggestion_outcome: fc.constant(null),
    latency_ms: fc.option(size),
    feedback: fc.array(
      fc.record({ name: fc.constant('f'), value: anyNumber, inference_id: fc.constant('a') }),
    ),
  });
  const property = fc.property(episodes, weight, weight, (episode, a, b) => {
    const definition = defineReward({
      preset: 'agent',
      terms: { latency: { weight: a, missing: 0, scale: 1e-6 } },
      feedback: { f: { weight: b, missing: 0, combine: 'sum' } },
    });
    const { reward, terms, step_rewards } = price(episode, definition);
    const values = Object.values(terms);
    expect([reward, ...Object.values(step_rewards)].every(Number.isFinite)).toBe(true);
    expect(reward).toBeGreaterThanOrEqual(-2);
    expect(Math.abs(sum(values) - reward)).toBeLessThan(1e-12 * (1 + sum(values.map(Math.abs))));
  });
  fc.assert(property, { seed: 4 });
});
