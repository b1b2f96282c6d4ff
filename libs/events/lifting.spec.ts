import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { decode, encode } from '../records/codec.js';
import { PackedTokens } from '../records/packed-tokens.js';
import { parseBody } from './body.js';
import { decodeEvent, parseEvent } from './input.js';

const HEAD = { type: 'inference', id: 'i', conversation_id: 'c', checkpoint: 'base' };
const RUN = Array.from({ length: 70 }, (_, index) => index ** 3);
const line = (fields: object) => JSON.stringify({ ...HEAD, ...fields });
const parse = (text: string) => parseBody(Buffer.from(text), () => undefined);
const stored = (text: string) => parse(text).events.map((event) => decode('usage', encode(event)));

const token = fc.oneof(fc.nat(70), fc.nat(9000), fc.nat(2 ** 20 - 1));
const tokens = fc.array(token, { minLength: 64, maxLength: 90 });

describe('tokens that are never made into numbers', () => {
  it('are stored as JSON.parse would have them, and found again', () => {
    const property = fc.property(tokens, tokens, fc.boolean(), (prompt, completion, spaced) => {
      const plain = line({ prompt_tokens: prompt, completion_tokens: completion });
      const text = spaced ? plain.replace(/[,:]/g, '$& ') : plain;
      const { events } = parse(`${text}\n${text}`);
      const bytes = encode(parseEvent(JSON.parse(text)));
      expect(events.map((event) => encode(event))).toEqual([bytes, bytes]);
      for (const event of [events[1]!, decodeEvent(bytes)]) {
        const { prompt_tokens } = event as { prompt_tokens: PackedTokens };
        const seen: number[] = [];
        prompt_tokens.some((each) => seen.push(each) === 0);
        expect([prompt_tokens instanceof PackedTokens, seen]).toEqual([true, prompt]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('are refused on the log for a negative one at any place, and kept for a large one', () => {
    const event = parseEvent(HEAD);
    for (let at = 0; at < RUN.length; at++) {
      const withToken = (value: number) =>
        encode({ ...event, prompt_tokens: RUN.with(at, value) } as typeof event);
      expect(() => decodeEvent(withToken(-1 - at ** 3))).toThrow(`prompt_tokens[${at}]: must be`);
      expect(decodeEvent(withToken(2 ** 20))).toMatchObject({
        prompt_tokens: RUN.with(at, 2 ** 20),
      });
    }
  });

  it.each(['1048576', '2147483647', '1e3', '7.0', ' 7', '7\n'])('may be written as %j', (text) => {
    const body = line({ prompt_tokens: RUN }).replace(',8,', `,${text},`);
    expect(stored(body)).toMatchObject([{ prompt_tokens: RUN.with(2, Number(text)) }]);
  });

  it.each([
    ['-8', /^prompt_tokens\[2\]: must be an integer/],
    ['4294967304', /^prompt_tokens\[2\]: must be an integer/],
    ['"8"', /^prompt_tokens\[2\]: must be an integer/],
    ['08', /not valid JSON/],
    ['', /not valid JSON/],
    ['8 8', /not valid JSON/],
  ])('refuse %j, and keep the next line', (text, error) => {
    const good = line({ prompt_tokens: RUN });
    const { events, rejected } = parse(`${good.replace(',8,', `,${text},`)}\n${good}`);
    expect([events.length, rejected]).toMatchObject([
      1,
      [{ index: 0, error: expect.stringMatching(error) }],
    ]);
  });

  it('leave alone an array that only looks like theirs', () => {
    const inner = { prompt_tokens: RUN };
    const text = JSON.stringify(inner);
    const body = line({ attributes: { inner, my_tokens: RUN }, prompt_text: text, ...inner });
    expect(stored(body)).toMatchObject([
      { attributes: { inner: text, my_tokens: JSON.stringify(RUN) }, prompt_text: text, ...inner },
    ]);
    expect(parse(line(inner).slice(0, -9)).rejected).toMatchObject([{ index: 0 }]);
  });
});
