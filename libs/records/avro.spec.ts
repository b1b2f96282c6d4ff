import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { compileReader } from './avro-input.js';
import { compileWriter } from './avro-output.js';
import { checkFraming } from './framing.js';
import { typeOf } from './reader.js';
import { schemas, type AvroField, type AvroType } from './schemas.js';

const LONG = 2 ** 52 - 1;
const tokens = fc.oneof(fc.array(fc.nat(2 ** 20 + 9), { maxLength: 40 }), fc.array(fc.integer()));
const text = fc.oneof(fc.string({ maxLength: 80, size: 'max' }), fc.string({ unit: 'grapheme' }));

function any(type: AvroType): fc.Arbitrary<unknown> {
  if (Array.isArray(type)) return fc.option(any(type[1]));
  if (type === 'string') return text;
  if (type === 'bytes') return fc.uint8Array().map((bytes) => Buffer.from(bytes));
  if (type === 'boolean') return fc.boolean();
  if (type === 'int') return fc.integer();
  if (type === 'double') return fc.double();
  if (type === 'long' || type.type === 'long') return fc.integer({ min: -LONG, max: LONG });
  if (type.type === 'enum') return fc.constantFrom(...type.symbols);
  if (type.type === 'array') return type.items === 'int' ? tokens : fc.array(any(type.items));
  if (type.type === 'map')
    return fc.dictionary(
      text.map((key) => `k${key}`),
      any(type.values),
    );
  return fc.record(Object.fromEntries(type.fields.map((field) => [field.name, any(field.type)])));
}

const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const one = (type: AvroType): AvroField[] => [{ name: 'value', type }];
const read = (type: AvroType, bytes: number[] | Buffer) =>
  (compileReader('one', one(type))(Buffer.from(bytes), 0) as { value: unknown }).value;
const INTS: AvroType = { type: 'array', items: 'int' };

describe('the compiled Avro', () => {
  it.each(schemas)('of a $name is that of avsc', (schema) => {
    const peer = typeOf(schema);
    const [write, read] = [compileWriter(schema.fields), compileReader(schema.name, schema.fields)];
    const property = fc.property(any(schema), (record) => {
      const bytes = peer.toBuffer(record);
      expect(write(record as object, 0).equals(bytes)).toBe(true);
      expect(read(bytes, 0)).toEqual({ ...(record as object), type: schema.name });
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it('reads damaged bytes as avsc does, or refuses them', () => {
    const schema = schemas.find(({ name }) => name === 'inference')!;
    const [peer, read] = [typeOf(schema), compileReader('inference', schema.fields)];
    let accepted = 0;
    const property = fc.property(any(schema), fc.nat(), fc.nat(255), (record, at, byte) => {
      const bytes = peer.toBuffer(record);
      bytes[bytes.length - 1 - (at % Math.min(bytes.length, 150))] = byte;
      let ours;
      try {
        ours = read(bytes, 0);
      } catch {
        expect(() => (checkFraming(peer, bytes), peer.fromBuffer(bytes))).toThrow();
        return;
      }
      accepted++;
      expect(plain(ours)).toEqual({ ...plain(peer.fromBuffer(bytes)), type: 'inference' });
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
    expect(accepted).toBeGreaterThan(100);
  });

  it('reads an array in several blocks, with or without their sizes', () => {
    expect(read(INTS, [3, 4, 2, 4, 2, 6, 0])).toEqual([1, 2, 3]);
    expect(() => read(INTS, [3, 2, 2, 4, 0])).toThrow('a block has the wrong size');
    expect(() => read(INTS, [4, 2, 128])).toThrow('it ends too early');
  });

  it('carries every width of token, a large record, and a key that objects inherit', () => {
    const edges = [0, 63, 64, 8191, 8192, 2 ** 20 - 1];
    const cases: [AvroType, unknown][] = [
      [INTS, edges],
      [INTS, [...edges, 2 ** 20, -1, 2 ** 31 - 1]],
      [INTS, Array.from({ length: 300_000 }, (_, index) => index)],
      [{ type: 'array', items: 'double' }, Array<number>(300_000).fill(-0.5)],
      ['string', 'é'.repeat(300_000)],
      [{ type: 'map', values: 'double' }, JSON.parse('{"__proto__": 1}')],
    ];
    for (const [type, value] of cases) {
      const bytes = compileWriter(one(type))({ value }, 0);
      expect(JSON.stringify(read(type, bytes))).toBe(JSON.stringify(value));
    }
  });

  it.each<[AvroType, unknown]>([
    ['string', undefined],
    ['int', 2 ** 31],
    ['long', 0.5],
    ['double', '1'],
    [INTS, [1.5]],
    [{ type: 'enum', name: 'letter', symbols: ['a'] }, 'b'],
  ])('writes no %j of %j', (type, value) => {
    expect(() => compileWriter(one(type))({ value }, 0)).toThrow('not an Avro');
  });
});
