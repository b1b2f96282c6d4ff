import { describe, expect, it } from '@jest/globals';
import { inference, signal } from '../../test/events.js';
import { encode } from '../records/codec.js';
import { decodeEvent, parseEvent, type UsageEvent } from './input.js';

describe('parseEvent', () => {
  it('fills in the defaults', () => {
    const event = parseEvent({ type: 'inference', id: 7, conversation_id: 'c', checkpoint: 'v1' });
    expect(event).toMatchObject({ id: '7', policy: 'default', at: null, prompt_tokens: [] });
  });

  it('takes a value in another case or in quotes', () => {
    const fields = { type: 'Suggestion ', outcome: 'NOT-SHOWN', private: 'False' };
    expect(parseEvent(signal('suggestion', 'e', fields))).toEqual(
      parseEvent(signal('suggestion', 'e', { outcome: 'not_shown' })),
    );
    expect(parseEvent(inference('e', { latency_ms: '1.5' }))).toMatchObject({ latency_ms: 1.5 });
  });

  it("gives a known arm or finish reason one spelling, and leaves a product's own", () => {
    const read = (arm: string, finish_reason: string) =>
      parseEvent(inference('e', { arm, finish_reason }));
    expect(read('Canary', 'STOP')).toMatchObject({ arm: 'canary', finish_reason: 'stop' });
    expect(read('B', 'SAFETY')).toMatchObject({ arm: 'B', finish_reason: 'SAFETY' });
  });

  it('mends half a surrogate pair, which is not UTF-8, and takes a lone stop string', () => {
    const half = 'a\ud83d';
    const fields = {
      id: half,
      prompt_text: half,
      attributes: { [half]: half },
      sampling: { stop: '.' },
    };
    expect(parseEvent(inference('e', fields))).toMatchObject({
      ...{ id: 'a\uFFFD', prompt_text: 'a\uFFFD', attributes: { 'a\uFFFD': 'a\uFFFD' } },
      sampling: { stop: ['.'] },
    });
  });

  it('keeps structured values as JSON text', () => {
    const fields = { name: 'Read', status: 'OK', input: { a: 1 }, attributes: { n: 2, x: null } };
    expect(parseEvent(signal('tool_call', 'e', fields))).toMatchObject({
      status: 'ok',
      input: '{"a":1}',
      attributes: { n: '2' },
    });
  });

  it.each<[unknown, string | RegExp]>([
    [5, 'an event must be an object, got 5'],
    [{ id: 'a' }, /^type: is required/],
    [signal('toolcall', 'e'), 'type: unknown type "toolcall"; did you mean "tool_call"?'],
    [signal('close', 'e', { id: '' }), /^id: must be a string of 1 to 256/],
    [signal('close', 'e', { conversation_id: null }), 'conversation_id: is required'],
    [
      signal('close', 'e', { episodeId: 'x' }),
      'episodeId: unknown field; did you mean "episode_id"?',
    ],
    [signal('close', 'e', { at: '2026-02-30T00:00:00Z' }), /^at: must be an ISO 8601/],
    [signal('close', 'e', { at: 'yesterday' }), /^at: must be/],
    [signal('close', 'e', { at: '01/02/2026' }), /^at: .* day and month could be either way/],
    [{ tpye: 'close', id: 'a' }, 'tpye: unknown field; did you mean "type"?'],
    [signal('suggestion', 'e', { outcome: 'acepted' }), /"acepted"; did you mean "accepted"\?$/],
    [inference('e', { sampling: { temp: 1 } }), /^sampling.temp: .* mean "temperature"/],
    [inference('e', { latency_ms: ' ' }), /^latency_ms: must be a finite number/],
    [inference('e', { prompt_tokens: ['7'] }), /^prompt_tokens\[0\]: must be an integer/],
    [signal('close', 'e', { private: 'yes' }), 'private: must be true or false, got "yes"'],
    [inference('e', { checkpoint: undefined }), 'checkpoint: is required'],
    [inference('e', { logprobs: [-1] }), /^logprobs: must be one for each .* got 1 for 2/],
    [inference('e', { logprobs: [] }), /^logprobs: must be one for each/],
    [inference('e', { completion_tokens: null }), /^logprobs: .* got 2 for 0/],
    [
      inference('e', { logprobs: [-1, 0.5] }),
      'logprobs[1]: must be a finite number, at most 0, got 0.5',
    ],
    [inference('e', { logprobs: [-Infinity, -1] }), /^logprobs\[0\]: .* got NaN or an infinity/],
    [inference('e', { logprobs: [NaN, -1] }), /^logprobs\[0\]: .* got NaN/],
    [inference('e', { logprobs: [null, -1] }), /^logprobs\[0\]: .* got null/],
    [inference('e', { prompt_tokens: [1, 2.5] }), /^prompt_tokens\[1\]: must be an integer/],
    [inference('e', { prompt_tokens: [2 ** 31] }), /^prompt_tokens\[0\]/],
    [inference('e', { prompt_tokens: [-1] }), /^prompt_tokens\[0\]/],
    [inference('e', { sampling: { temprature: 1 } }), /^sampling.temprature: .*"temperature"/],
    [inference('e', { parent_id: 'p', prefix_length: 1 }), /^prompt_tokens: cannot be given/],
    [inference('e', { prefix_length: 1 }), /^parent_id: is required/],
    [inference('e', { text_prefix_bytes: 1 }), /^parent_id: is required/],
    [inference('e', { parent_checksum: 1 }), /^parent_id: is required/],
    [inference('e', { prompt_suffix_text: 'a' }), /^text_prefix_bytes: is required/],
    [inference('e', { text_prefix_bytes: 1, prompt_text: 'a' }), /^prompt_text: cannot be given/],
    [signal('suggestion', 'e', { outcome: 'ok' }), /^outcome: must be one of accepted, /],
    [signal('suggestion', 'e', { outcome: 'accepted', episode_id: null }), /^episode_id: is req/],
    [signal('edit_check', 'e', { edit_id: 'x', survival: 1.1 }), /^survival: .* from 0 to 1/],
    [signal('edit_check', 'e', { edit_id: 'x', before: 'a', after: 'b' }), /missing current$/],
    [signal('follow_up', 'e'), 'text: is required unless dissatisfied is given'],
  ])('refuses %j', (json, message) => {
    expect(() => parseEvent(json)).toThrow(message);
  });
});

describe('decodeEvent', () => {
  it('returns what was encoded', () => {
    const event = parseEvent(inference('e', { logprobs: null, sampling: { temperature: 0.7 } }));
    expect(decodeEvent(encode(event))).toEqual(event);
  });

  it('does not take a stored time of 1970 for seconds', () => {
    const event = parseEvent(signal('close', 'e', { at: '1970-01-01T00:00:05Z' }));
    expect(decodeEvent(encode(event)).at).toBe(5000);
  });

  it('holds another producer to the same rules', () => {
    const event = { ...parseEvent(inference('e')), logprobs: [1, -1] } as UsageEvent;
    expect(() => decodeEvent(encode(event))).toThrow(/^logprobs\[0\]/);
  });
});
