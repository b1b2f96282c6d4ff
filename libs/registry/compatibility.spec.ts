import { describe, expect, it } from '@jest/globals';
import { released, schemas, type AvroField, type Schema } from '../records/schemas.js';
import { findBreaks } from './compatibility.js';

describe("the project's schemas", () => {
  it('break no released version', () => {
    expect(findBreaks(schemas, released)).toEqual([]);
  });

  it('are all in released.jsonl, which `node dist/schemas/release.js` adds to', () => {
    const ids = released.map(({ schema_id }) => schema_id);
    expect(
      schemas.filter(({ schema_id }) => !ids.includes(schema_id)).map(({ name }) => name),
    ).toEqual([]);
    expect(new Set(ids).size).toBe(ids.length);
  });
});

describe('a change', () => {
  const id: AvroField = { name: 'id', type: 'string' };
  const count: AvroField = { name: 'count', type: 'int', default: 0 };
  const at: AvroField = { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } };
  const note: AvroField = { name: 'note', type: ['null', 'string'], default: null };
  const kind = (...symbols: string[]): AvroField => ({
    name: 'kind',
    type: { type: 'enum', name: 'kind', symbols },
  });
  const ab = kind('a', 'b');
  const version = (schema_id: number, ...fields: AvroField[]): Schema => ({
    type: 'record',
    namespace: 'onpolicy',
    name: 'thing',
    topic: 'usage',
    schema_id,
    fields,
  });
  const first = version(5, id, count, at, ab);

  it.each<[string, Schema]>([
    ['rewords a doc', { ...first, doc: 'Better words.' }],
    ['adds a field with a default, under a new id', version(6, id, note, count, at, ab)],
    ['reorders fields, under a new id', version(6, count, id, at, ab)],
  ])('passes if it %s', (_change, next) => {
    expect(findBreaks([next], [first])).toEqual([]);
  });

  it.each<[string, Schema, RegExp]>([
    [
      'adds a field under the same id',
      version(5, id, count, at, ab, note),
      /needs a new schema_id/,
    ],
    ['reorders fields under the same id', version(5, count, id, at, ab), /needs a new schema_id/],
    [
      'reorders symbols under the same id',
      version(5, id, count, at, kind('b', 'a')),
      /needs a new schema_id/,
    ],
    [
      'adds a required field',
      version(6, id, count, at, ab, { name: 'x', type: 'int' }),
      /old data cannot/,
    ],
    ['removes a required field', version(6, count, at, ab), /old readers cannot/],
    [
      'makes a field optional',
      version(6, { ...note, name: 'id' }, count, at, ab),
      /old readers cannot/,
    ],
    ['widens a number', version(6, id, { ...count, type: 'long' }, at, ab), /old readers cannot/],
    ['adds a symbol', version(6, id, count, at, kind('a', 'b', 'c')), /old readers cannot/],
    ['removes a symbol', version(6, id, count, at, kind('a')), /old data cannot/],
    [
      'renames an optional field',
      version(6, id, { ...count, name: 'n' }, at, ab),
      /thing.count was removed/,
    ],
    [
      'changes a unit',
      version(5, id, count, { name: 'at', type: 'long' }, ab),
      /thing.at changed its logical/,
    ],
    ['renames the record', { ...first, name: 'other', schema_id: 6 }, /it was removed/],
    ['gives the id to another record', { ...first, name: 'other' }, /reused by other/],
    ['moves the record', { ...first, topic: 'rewards' }, /moved to the topic rewards/],
    ['lowers the id', version(4, id, count, at, ab, note), /higher schema_id/],
  ])('is refused if it %s', (_change, next, cause) => {
    expect(findBreaks([next], [first]).join('\n')).toMatch(cause);
  });

  it('is checked against every release, not only the last', () => {
    const second = version(6, ...first.fields, note);
    const third = version(7, ...first.fields, { name: 'note', type: note.type });
    expect(findBreaks([third], [first, second])).toEqual([
      expect.stringMatching(/^thing, released as id 5: old data cannot be read/),
    ]);
  });
});
