import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { inference } from '../../test/events.js';
import { restore } from '../../test/whole-prompts.js';
import { parseEvent } from '../events/input.js';
import type { Inference } from '../records/types.js';
import { Shortener } from './shortener.js';

const run = (from: number, length: number) => Array.from({ length }, (_, at) => from + at);
const call = (id: string, prompt_tokens: number[], more = {}) =>
  parseEvent(inference('e', { id, prompt_tokens, ...more })) as Inference;
const CONTEXT = run(1000, 100);

it('loses nothing, however a client rewrites its history', () => {
  // These characters begin with the same bytes, or with the same half of a surrogate pair.
  const words = fc.string({ unit: fc.constantFrom('a', 'é', 'è', '😀', '😁', '\0'), maxLength: 9 });
  const step = fc.record({
    from: fc.nat(),
    keep: fc.oneof(fc.constant(Infinity), fc.nat(150)),
    tokens: fc.array(fc.nat(3), { maxLength: 40, size: 'max' }),
    words,
    lacks: fc.constantFrom(null, null, null, 'prompt_tokens', 'prompt_text'),
    episode_id: fc.constantFrom('e', 'e', 'e', 'f'),
  });
  let shortened = 0;
  fc.assert(
    fc.property(fc.array(step, { minLength: 8, maxLength: 20 }), (steps) => {
      const calls = [call('first', CONTEXT, { prompt_text: 'é😀'.repeat(30) })];
      for (const [id, { from, keep, tokens, words, lacks, episode_id }] of steps.entries()) {
        const { prompt_tokens, completion_tokens, prompt_text } = calls[from % calls.length]!;
        const kept = [...prompt_tokens, ...completion_tokens].slice(0, keep);
        const more = { episode_id, prompt_text: (prompt_text ?? '').slice(0, keep) + words };
        calls.push(
          call(`${id}`, [...kept, ...tokens], { ...more, ...(lacks && { [lacks]: null }) }),
        );
      }
      const shortener = new Shortener(2 ** 20);
      const log = calls.map((each) => parseEvent(shortener.shorten(each)) as Inference);
      shortened += log.filter(({ text_prefix_bytes }) => text_prefix_bytes).length;
      expect(log.map((each) => restore(log, each))).toEqual(
        calls.map(({ prompt_tokens, prompt_text }) => ({
          isWhole: true,
          prompt_tokens,
          prompt_text,
        })),
      );
    }),
    { numRuns: 50 },
  );
  expect(shortened).toBeGreaterThan(50);
});

it('follows histories that take turns, in arrays that the client goes on to change', () => {
  const shortener = new Shortener(2 ** 20);
  const histories = [1, 2, 3].map((agent) => [...CONTEXT, ...run(agent * 10_000, 50)]);
  const sent = run(0, 30).map((turn) => {
    const history = histories[turn % 3]!;
    history.push(8, 9, turn);
    return shortener.shorten(call(`${turn}`, history));
  });
  expect(sent.slice(3)).toMatchObject(
    run(3, 27).map((turn) => ({ parent_id: `${turn - 3}`, prompt_suffix_tokens: [turn] })),
  );
});

it('refers to no private call, no other episode and no second copy of an id', () => {
  const shortener = new Shortener(2 ** 20);
  const send = (id: string, more = {}) =>
    shortener.shorten({ ...call(id, [...CONTEXT, 1]), ...more });
  expect([
    send('secret', { private: true }),
    send('a'),
    send('b', { episode_id: 'f' }),
    send('c', { conversation_id: 'f' }),
    send('d', { private: true }),
    send('a', { prompt_tokens: [...CONTEXT, 2] }),
  ]).toMatchObject(Array(6).fill({ parent_id: null }));
  expect(send('e', { prompt_tokens: [...CONTEXT, 2] })).toMatchObject({
    parent_id: 'a',
    prompt_suffix_tokens: [2],
  });
});

it('gives another checksum to a call that differs in any part', () => {
  const changes = [{}, { prompt_tokens: run(0, 100) }, { completion_tokens: [8, 7] }];
  const checksums = [...changes, { prompt_text: 'a' }].map(
    (change) => new Shortener(2 ** 20).shorten(call('a', CONTEXT, change)).checksum,
  );
  expect(new Set(checksums).size).toBe(4);
});

it('sends a prompt whole once its episode is crowded out, or too large to keep', () => {
  const shortener = new Shortener(100_000);
  const parentOf = (episode_id: string, id: string, length = 2000) =>
    shortener.shorten(call(id, run(0, length), { episode_id })).parent_id;
  parentOf('idle', 'first');
  for (const turn of run(0, 20)) {
    parentOf(`other-${turn}`, 'first');
    expect(parentOf('busy', `${turn}`)).toBe(turn === 0 ? null : `${turn - 1}`);
  }
  expect(parentOf('idle', 'second')).toBeNull();
  expect([parentOf('huge', 'a', 13_000), parentOf('huge', 'b', 13_000)]).toEqual([null, null]);
});
