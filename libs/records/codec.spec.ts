import { describe, expect, it } from '@jest/globals';
import avro from 'avsc';
import fc from 'fast-check';
import { InputError } from '../errors/errors.js';
import { parseEvent } from '../events/input.js';
import { decode, encode, type AnyRecord, type Topic } from './codec.js';
import { schemaNamed, schemas } from './schemas.js';

describe('the wire format', () => {
  it('is a zero byte, the schema id, then Avro', () => {
    const close = parseEvent({
      type: 'close',
      id: 'a',
      conversation_id: 'bc',
      at: '1970-01-01T00:00:00.001Z',
    });
    expect([...encode(close)]).toEqual(
      [[0, 0, 0, 0, 8], [2, 97], [4, 98, 99], [0], [2, 2], [0], [0], [0], [0]].flat(),
    );
  });

  it.each(schemas)('carries any $name there and back', (schema) => {
    const sample = avro.Type.forSchema(schema as avro.Schema).random() as object;
    const record = { type: schema.name, ...sample } as AnyRecord;
    expect(encode(decode(schema.topic as Topic, encode(record)))).toEqual(encode(record));
  });

  it.each([
    [[], /wire format/],
    [[...Buffer.from('{"type":"close"}')], /wire format/],
    [[0, 0, 0, 3, 231, 0], /unknown schema id 999/],
    [[0, 0, 0, 0, 20, 0, 0, 0], /tick, which does not belong on usage/],
    [[0, 0, 0, 0, 8, 2, 97], /not a valid Avro close: it ends too early/],
    [[0, 0, 0, 0, 8, 2, 97, 2, 98, 0, 0, 0, 0, 0, 0, 7], /trailing/],
    // A map that claims 2^40 entries.
    [[0, 0, 0, 0, 8, 2, 97, 2, 98, 0, 0, 0, 0, 0, 128, 128, 128, 128, 128, 64], /ends too early/],
  ])('says why %j is unreadable', (bytes, cause) => {
    expect(() => decode('usage', Buffer.from(bytes))).toThrow(cause);
  });

  it('answers damaged bytes with a record or an InputError', () => {
    const event = { type: 'inference', id: 'a', conversation_id: 'b', checkpoint: 'c' };
    const whole = encode(parseEvent({ ...event, prompt_tokens: [1, 300], attributes: { a: 'b' } }));
    const damage = fc.tuple(fc.nat(whole.length - 1), fc.uint8Array({ minLength: 1 }));
    const property = fc.property(damage, ([at, bytes]) => {
      try {
        const damaged = Buffer.concat([whole.subarray(0, at), bytes, whole.subarray(at + 1)]);
        expect(decode('usage', damaged).type).toEqual(expect.any(String));
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe('the schemas', () => {
  it('have distinct ids', () => {
    expect(new Set(schemas.map(({ schema_id }) => schema_id)).size).toBe(schemas.length);
  });

  it('give every usage event the same head', () => {
    const headOf = (name: string) =>
      schemaNamed(name)
        .fields.slice(0, 8)
        .filter((field) => field.name !== 'episode_id');
    for (const { name } of schemas.filter(({ topic }) => topic === 'usage')) {
      expect(headOf(name)).toEqual(headOf('close'));
    }
  });
});
