import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { z } from 'zod';
import { packagePath } from '../../libs/package/paths.js';
import { breaks, format, parse, type Surface } from './promises.js';
import { describer, type Flow, type Shape } from './shapes.js';
import { PARTS } from './surface.js';

/** `npm run surface` sets it. A part that breaks a promise is not recorded. */
const RECORD = process.env.ONPOLICY_TEST_RECORD === '1';

describe('the public surface', () => {
  it.each(Object.keys(PARTS))('keeps all that is recorded of its %s', async (part) => {
    const file = packagePath('test/compatibility/surface', `${part}.txt`);
    const present: Surface = new Map();
    await PARTS[part]!(present);
    expect(breaks(parse(readFileSync(file, 'utf8')), present)).toEqual([]);
    if (RECORD) writeFileSync(file, format(present));
  });
});

describe('a change of shape', () => {
  function changes(flow: Flow, ...versions: z.ZodType[]): string[] {
    const [was, is] = versions.map((version) => {
      const surface: Surface = new Map();
      const shape = z.toJSONSchema(z.object({ a: version }), { io: 'input' }) as Shape;
      describer(surface, () => ({}), 'shape')('x', shape, flow);
      return parse(format(surface));
    });
    return breaks(was!, is!);
  }

  const [text, number] = [z.string(), z.number()];

  it.each<[string, Flow, z.ZodType, z.ZodType]>([
    ['x.a.b: is gone', 'sent', z.object({ b: text.optional() }), z.object({})],
    ['x.a: now object: needs b', 'sent', z.object({}), z.object({ b: text })],
    ['x.a: lost takes "c"', 'sent', z.enum(['b', 'c']), z.enum(['b'])],
    ['x.a: now string: listed', 'sent', text, z.enum(['b'])],
    ['x.a: lost takes null', 'sent', text.nullable(), text],
    ['x.a: now number: at most 9', 'sent', number.max(10), number.max(9)],
    ['x.a: now string: length at least 1', 'sent', text, text.min(1)],
    ['x.a: lost default 1', 'sent', number.default(1), number.default(2)],
    ['x: lost has a', 'given', text, text.optional()],
    ['x.a: now may be null', 'given', text, text.nullable()],
    ['x.a[]: now may be number', 'given', z.array(text), z.array(number)],
  ])('is caught: %s', (message, flow, was, is) => {
    expect(changes(flow, was, is)).toEqual([message]);
  });

  it.each<[string, Flow, z.ZodType, z.ZodType]>([
    ['an optional field', 'sent', z.object({}), z.object({ b: text.optional() })],
    ['another value', 'sent', z.enum(['b']), z.enum(['b', 'c'])],
    ['any value', 'sent', z.enum(['b']), text],
    ['another type', 'sent', text, z.union([text, z.object({ b: text })])],
    ['wider bounds', 'sent', number.min(1).max(9), number.min(0).max(10)],
    ['a field of a reply', 'given', z.object({}), z.object({ b: text })],
  ])('may add %s', (_, flow, was, is) => {
    expect(changes(flow, was, is)).toEqual([]);
  });
});
