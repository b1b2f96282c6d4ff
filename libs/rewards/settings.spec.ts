import { describe, expect, it } from '@jest/globals';
import { scoringSettings, type ConfigInput } from '../config/config.js';
import { loadConfig } from '../config/load.js';
import { nameOf } from './settings.js';

const configOf = (reward: unknown) =>
  loadConfig({ flags: { policies: { p: { reward } } } as ConfigInput });
const define = (reward: unknown) => configOf(reward).policies.get('p')!.reward;

describe('a definition', () => {
  it('changes, adds and removes terms of its preset', () => {
    const { terms, minimum } = define({
      preset: 'tab',
      terms: {
        accepted: { weight: 2 },
        rejected: 0,
        length: { weight: -1, missing: 0 },
      },
    });
    expect(minimum).toBe(-0.25);
    expect(terms).toMatchObject([
      { measure: 'accepted', weight: 2, missing: 0 },
      { measure: 'length', weight: -1, scale: 1000 },
    ]);
  });

  it('has one version however it is written', () => {
    const terms = {
      rejected: { missing: 0, weight: -0.25 },
      accepted: { weight: 0.75, missing: 0 },
    };
    expect(define({ minimum: -0.25, terms })).toEqual(define('TAB'));
    expect(nameOf(define({ minimum: -0.25, terms }))).toBe('tab');
  });

  it('has another version after any change', () => {
    const changes = [
      {},
      { minimum: -3 },
      { on_invalid_call: 'exclude' },
      ...[{ weight: 2 }, { missing: 1 }, { scale: 9 }, { least: 0 }].map((edit_persistence) => ({
        terms: { edit_persistence },
      })),
      ...[{}, { combine: 'max' }, { range: [0, 1] }].map((option) => ({
        feedback: { tests: { weight: 1, missing: 0, ...option } },
      })),
    ];
    const definitions = changes.map((change) => define({ preset: 'agent', ...change }));
    expect(new Set(definitions.map(({ reward_version }) => reward_version)).size).toBe(10);
    expect(definitions.map(nameOf).slice(0, 2)).toEqual(['agent', 'custom']);
  });

  it('is saved for a stopped pipeline as it is', () => {
    const feedback = { Stars: { weight: 1, missing: 3, combine: 'mean', range: [1, 5] } };
    const config = configOf({ preset: 'agent', on_invalid_call: 'terms_only', feedback });
    expect(loadConfig({ flags: scoringSettings(config) }).policies).toEqual(config.policies);
  });

  it.each([
    [{}, 'reward: it pays for nothing'],
    [{ terms: { accepted: { weight: 1, missing: 0 } } }, 'reward.minimum: state the lowest'],
    [
      { preset: 'agent', terms: { length: { weight: -1 } } },
      'terms.length.missing: state the value',
    ],
    [{ preset: 'agent', feedback: { up: { missing: 0 } } }, 'feedback.up.weight: a term needs'],
    [{ preset: 'agent', terms: { lenght: { weight: -1 } } }, 'did you mean "length"?'],
    [
      { preset: 'agent', feedback: { a: { weight: 1, missing: 0, range: [5, 1] } } },
      'the lowest value',
    ],
    [{ preset: 'agent', minimum: Infinity }, 'reward.minimum'],
    ['agnet', 'did you mean "agent"?'],
    [{ preset: 'agent', terms: { dissatisfied: { wieght: 1 } } }, 'did you mean "weight"?'],
    [{ preset: 'agent', terms: { dissatisfied: 'high' } }, 'terms.dissatisfied: '],
  ])('is refused with the cause: %j', (reward, cause) => {
    expect(() => define(reward)).toThrow(cause);
  });
});
