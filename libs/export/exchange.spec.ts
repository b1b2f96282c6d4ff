import { expect, it } from '@jest/globals';
import { clip } from '../importers/clip.js';
import { readExchange, type Recorded } from './exchange.js';
import { jsonLine } from './json-line.js';
import { layOut } from './layouts.js';

const USER = { role: 'user', content: 'hi' } as const;
const read = (changes: Partial<Recorded>) =>
  readExchange({
    prompt_text: JSON.stringify([USER]),
    completion_text: 'ok',
    finish_reason: 'stop',
    calls: [],
    ...changes,
  });

it.each<[Partial<Recorded>, string]>([
  [{ prompt_text: '[5,6,7]' }, 'no_text'],
  [{ completion_text: null }, 'no_text'],
  [{ finish_reason: 'tool_calls' }, 'no_text'],
  [{ calls: [['ls', null]] }, 'no_text'],
  [{ finish_reason: 'cancelled' }, 'unfinished'],
  [{ completion_text: clip('x'.repeat(30), 20) }, 'clipped'],
  [{ prompt_text: '[{"role": "user", "content": "cut o' }, 'unusable_chat'],
  [{ prompt_text: '[{"role": "user", "content": [{"type": "image_url"}]}]' }, 'unusable_chat'],
  [{ prompt_text: '[{"role": "system", "content": "alone"}]' }, 'unusable_chat'],
])('gives no example of %j', (changes, fault) => {
  expect(read(changes)).toBe(fault);
});

it('takes other JSON for a plain prompt', () => {
  const prompt_text = '[{"name": "a"}, {"name": ';
  expect(read({ prompt_text })).toMatchObject({ prompt: prompt_text });
});

it('gives a call once when the proxy and the product both report it', () => {
  expect(
    read({
      calls: [
        ['ls', '{"a":1}'],
        ['ls', '{ "a": 1 }'],
        ['ls', null],
      ],
    }),
  ).toMatchObject({
    answer: { tool_calls: [{ function: { name: 'ls', arguments: { a: 1 } } }] },
  });
});

it('makes the sides take turns for LLaMA-Factory', () => {
  const greeting = { role: 'assistant', content: 'Hello' } as const;
  const row = { prompt: [greeting, USER, USER], answers: [greeting], columns: {}, rewards: {} };
  expect(layOut(row, 'sft', 'sharegpt')).toEqual({
    system: '',
    conversations: [
      { from: 'human', value: '' },
      { from: 'gpt', value: 'Hello' },
      { from: 'human', value: 'hi\n\nhi' },
      { from: 'gpt', value: 'Hello' },
    ],
  });
});

it('writes floats with a point, and no text that would break a reader', () => {
  expect(jsonLine({ text: '\ud83d \\ud83d 😀\u2028' }, { a: 1, b: 0.5 })).toBe(
    '{"text":"\uFFFD \\\\ud83d 😀\\u2028","a":1.0,"b":0.5}',
  );
});
