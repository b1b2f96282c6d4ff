import { describe, expect, it } from '@jest/globals';
import { inference, signal } from '../../test/events.js';
import { LIMITS, PastLimit } from '../limits/limits.js';
import { parseBody } from './body.js';

const [a, b] = [signal('close', 'a'), signal('close', 'b')].map((event) => JSON.stringify(event));

function read(body: string | Uint8Array) {
  const { events, rejected } = parseBody(Buffer.from(body), () => undefined);
  return { ids: events.map(({ id }) => id), rejected };
}

describe('parseBody', () => {
  it.each([`[${a},${b}]`, `${a}\n${b}`, `\uFEFF${a}\r\n\r\n${b}\r\n`])('reads %j', (body) => {
    expect(read(body)).toEqual({ ids: ['a-close', 'b-close'], rejected: [] });
  });

  it('reads one indented event', () => {
    expect(read(JSON.stringify(signal('close', 'a'), null, 2)).ids).toEqual(['a-close']);
  });

  it('reads indented events one after another, and lines that end in a carriage return', () => {
    const indented = ['a', 'b'].map((id) => JSON.stringify(signal('close', id), null, 2));
    for (const body of [indented.join('\r\n'), `${a}\r${b}\r`]) {
      expect(read(body)).toEqual({ ids: ['a-close', 'b-close'], rejected: [] });
    }
  });

  it('names a cut-off last line by its number, blank lines included', () => {
    const error = expect.stringMatching(
      /^not valid JSON on line 5, the last, which may be cut off/,
    );
    expect(read(`\n${a}\r\n\r\n${b}\n${a!.slice(0, 30)}`)).toEqual({
      ids: ['a-close', 'b-close'],
      rejected: [{ index: 2, id: null, error }],
    });
  });

  it('keeps every digit of an integer id, and leaves texts and fractions alone', () => {
    const event = (id: string) =>
      `{"type":"feedback","id": ${id},"conversation_id":7,"name":"n","text":"\\":${id}",` +
      `"value":0.12345678901234567,"at":1772359200123999999}`;
    const ids = ['9007199254740992', '9007199254740993', '9007199254740991'];
    expect(
      parseBody(Buffer.from(`[${ids.map(event).join()}]`), () => undefined).events,
    ).toMatchObject(
      ids.map((id) => ({ id, text: `":${id}`, value: 0.12345678901234566, at: 1772359200123 })),
    );
    expect(read(event('9007199254740993.0')).rejected).toMatchObject([
      { error: expect.stringMatching(/^id: .* an exact integer/) },
    ]);
  });

  it.each([`${a}\n${b}`, `[${a},${b}]`])(
    'refuses only the event in an unknown encoding',
    (body) => {
      const bytes = Buffer.from(body.replace('b-close', '\xef\xf0\xe8\xe2'), 'latin1');
      expect(read(bytes)).toMatchObject({
        ids: ['a-close'],
        rejected: [{ index: 1, error: expect.stringContaining('save it as UTF-8') }],
      });
    },
  );

  it('refuses by index, and keeps the neighbours', () => {
    expect(read(`${a}\n{"cut\n\n{"type":"close","id":"x"}\n${b}`)).toEqual({
      ids: ['a-close', 'b-close'],
      rejected: [
        { index: 1, id: null, error: expect.stringMatching(/^not valid JSON/) },
        { index: 2, id: 'x', error: 'conversation_id: is required' },
      ],
    });
  });

  it.each(['NaN', '-Infinity'])("lets Python's bare %s spoil only its own event", (word) => {
    const bad = JSON.stringify(inference('e')).replace('-0.5', word);
    const quoting = JSON.stringify(signal('close', `say "${word}" ${word}`));
    expect(read(`[${bad},${quoting}]`)).toEqual({
      ids: [`say "${word}" ${word}-close`],
      rejected: [{ index: 0, id: 'e-inference', error: expect.stringMatching(/^logprobs\[0\]/) }],
    });
  });

  it.each(['', `[${a},\n${b}\n`, '{\n  "type": "close",\n'])('refuses %j once', (body) => {
    expect(read(body)).toMatchObject({ ids: [], rejected: [{ index: 0, id: null }] });
  });

  it('takes no bare NaN for an id', () => {
    expect(read(a!.replace('"episode_id":"a"', '"episode_id":NaN')).rejected).toMatchObject([
      { error: expect.stringMatching(/^episode_id: .* got NaN/) },
    ]);
  });

  it('refuses an event with the id of one of another type, but not a copy', () => {
    const clash = JSON.stringify(inference('a', { id: 'a-close' }));
    expect(read(`${a}\n${a}\n${clash}`)).toEqual({
      ids: ['a-close', 'a-close'],
      rejected: [{ index: 2, id: 'a-close', error: "id: is that of this request's close" }],
    });
  });

  it('bounds the number of events', () => {
    expect(() => read('0\n'.repeat(LIMITS.eventsPerBody + 1))).toThrow(PastLimit);
  });
});
