import { describe, expect, it } from '@jest/globals';
import avro from 'avsc';
import { checkFraming } from './framing.js';

const check = (schema: unknown, bytes: number[]) => () =>
  checkFraming(avro.Type.forSchema(schema as avro.Schema), Buffer.from(bytes));
const arrayOf = (items: string) => ({ type: 'array', items });

describe('the framing check', () => {
  it.each<[unknown, number[]]>([
    ['float', [0, 0, 0, 0]],
    [{ type: 'fixed', name: 'pair', size: 2 }, [7, 7]],
    [
      ['string', 'null', 'double'],
      [4, 0, 0, 0, 0, 0, 0, 0, 0],
    ],
    [{ type: 'map', values: 'boolean' }, [2, 2, 97, 1, 0]],
    // A block of -2 items and 2 bytes.
    [arrayOf('int'), [3, 4, 2, 2, 0]],
  ])('measures a %j to its last byte', (schema, bytes) => {
    expect(check(schema, bytes)).not.toThrow();
    expect(check(schema, bytes.slice(0, -1))).toThrow('it ends too early');
  });

  it.each<[unknown, number[], string]>([
    [['null', 'int'], [4, 0], 'no such branch'],
    [arrayOf('int'), [3, 2, 2, 2, 0], 'wrong size'],
    [arrayOf('null'), [6, 6, 6, 0], 'ends too early'],
  ])('refuses a %j of %j', (schema, bytes, cause) => {
    expect(check(schema, bytes)).toThrow(cause);
  });
});
