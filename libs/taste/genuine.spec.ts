import { describe, expect, it } from '@jest/globals';
import { inference, signal } from '../../test/events.js';
import { loadConfig } from '../config/load.js';
import { EpisodeFold } from '../episodes/fold.js';
import { parseEvent, type EventInput } from '../events/input.js';
import type { ObservedInference, Topics } from '../records/types.js';
import { definePolicy } from '../rewards/policy.js';
import { reward } from '../rewards/reward.js';
import { observe } from '../scoring/observe.js';
import { preference } from './judgements.js';
import { Taste } from './model.js';
import { scoreIdOf, TASTE } from './names.js';
import { scoreSignal } from './scoring.js';

const { policies } = loadConfig({
  flags: { policies: { default: { reward: { preset: 'agent', terms: { taste: 0.1 } } } } },
});
const seen = (event: EventInput, time: number) => observe(parseEvent(event), time, () => null);
const served = (time: number) => seen(inference('e', { id: 'i' }), time) as ObservedInference;
const score = (time: number, value: number) => scoreSignal(served(time), value, new Taste('v', []));
const sent = (id: string) => seen(signal('feedback', 'e', { id, name: TASTE, value: 1 }), 1);

function tasteOf(observations: Topics['observations'][]): number | undefined {
  const fold = new EpisodeFold();
  fold.observe({ type: 'tick', time: 0, early_wait_ms: 1000, dedup_horizon_ms: 1000 });
  for (const one of [definePolicy('default', policies), ...observations]) fold.observe(one);
  const [closed] = fold.observe(seen(signal('close', 'e'), 9));
  if (closed?.type !== 'closed') throw new Error('the episode did not close');
  return reward(closed.episode).measures.taste;
}

describe('the measure taste', () => {
  it.each([
    ["the scorer's score", [served(1), score(1, -0.25)], -0.25],
    ["no client's score beside it", [served(1), score(1, -0.25), sent('x')], -0.25],
    ["no client's score under the scorer's id", [served(1), sent(scoreIdOf('i'))], undefined],
    ["the first copy's score", [served(1), score(1, -0.25), served(2), score(2, 0.5)], -0.25],
    ['no score that only a resend got', [served(1), served(2), score(2, 0.5)], undefined],
  ])('takes %s', (_case, observations, taste) => {
    expect(tasteOf(observations)).toBe(taste);
  });
});

it('a change of mind within one conversation is no resend', () => {
  const a = { conversation_id: 'chat', episode_id: 'a' };
  const b = { ...a, episode_id: 'b' };
  const events = [preference(a, b, 'ana'), preference(b, a, 'ana'), preference(a, b, 'ana')];
  expect(new Set(events.map(({ id }) => id)).size).toBe(3);
});
