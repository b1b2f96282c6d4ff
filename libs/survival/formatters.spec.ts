import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { format, type Options } from 'prettier';
import { packagePath } from '../package/paths.js';
import { measureSurvival } from './survival.js';

const read = (path: string): string => readFileSync(packagePath(`libs/survival/${path}`), 'utf8');
const survival = (before: string | null, after: string, current: string): number =>
  measureSurvival({ before, after, current }).survival;

describe('measureSurvival, after Prettier', () => {
  const LONG = 'someVeryLongNameThatFillsTheLine';

  it.each<[string, string, Options?]>([
    ["an arrow's parentheses, added", 'const ids = rows.map(x => x.id)'],
    ["an arrow's parentheses, removed", 'rows.map((x) => x.id);', { arrowParens: 'avoid' }],
    ['redundant parentheses', 'const a = (b * c) + (d); const e = new Date'],
    ['clarifying parentheses', 'const ok = a && b || c % d * e'],
    ['wrapping parentheses', `function f() { return ${LONG} && ${LONG}2 && ${LONG}3 }`],
    ['quotes and escapes', String.raw`say('it\'s', 'plain', "a \"b\"")`],
    ['keys, unquoted', `const o = {'a': 1, "u": 2, 'F': 3}`],
    ['keys, quoted', `const o = {a: 1, 'b-c': 2}`, { quoteProps: 'consistent' }],
    ['numbers', 'const n = [0XAB, 1E5, 1e+5, .5, 5., 1.50, 2.0, 0B11, 0xabn]'],
    ['trailing commas', `call(${LONG}, [${LONG}, ${LONG}, ${LONG}], {${LONG}})`],
    ['semicolons, dropped', 'a();\n[1].map(b);\n', { semi: false }],
    ["an interface's separators", 'interface P { a: string, b: number }'],
    ["a union's leading bar", `type T = '${LONG}' | '${LONG}2' | '${LONG}3'`],
    ['a chain', 'rows.filter(a => a.ok).map(a => a.id).sort().slice(0, 3).forEach(a => show(a))'],
    ['JSX', `const p = <p a='b'>${LONG} ${LONG} <b>${LONG}</b> ${LONG}</p>`, { parser: 'babel' }],
    ['CSS', "a{color:#FFF;margin:.50EM 0 1.0px;content:'x'}", { parser: 'css' }],
    ['JSON', '{"a":[1,2,{"b":null}],"c":"d"}', { parser: 'json' }],
    ['YAML', "a:   'b'\nc:\n    - d\n    - {e: 1}", { parser: 'yaml' }],
    ['a table', '|name|use|\n|---|---|\n|window|how long to wait|', { parser: 'markdown' }],
    ['wrapped prose', 'One of many words. '.repeat(9), { parser: 'markdown', proseWrap: 'always' }],
  ])('loses nothing to %s', async (...[, after, options]) => {
    const current = await format(after, { parser: 'typescript', ...options });
    expect(current.trim()).not.toBe(after.trim());
    expect(survival(null, after, current)).toBe(1);
    expect(survival(after, '', current)).toBe(0);
  });

  describe('on a whole file', () => {
    const whole = read('alignment/sides.ts');
    const [head, first, second, ...rest] = whole.split(/(?=^export function )/m);
    const withHalf = [head, first, ...rest].join('');
    const without = [head, ...rest].join('');
    const size = (text: string): number => text.replace(/[\s;,()'"]/g, '').length;
    const half = size(first!) / size(first! + second!);
    const restyle = (text: string): Promise<string> =>
      format(text, { parser: 'typescript', printWidth: 40, semi: false, arrowParens: 'avoid' });

    it.each<[string, string, string, string, number]>([
      ['an insertion, kept', without, whole, whole, 1],
      ['an insertion, half kept', without, whole, withHalf, half],
      ['an insertion, reverted', without, whole, without, 0],
      ['a deletion, kept', whole, without, without, 1],
      ['a deletion, half restored', whole, without, withHalf, 1 - half],
      ['a deletion, reverted', whole, without, whole, 0],
    ])('measures %s', async (_name, before, after, current, expected) => {
      expect(survival(before, after, await restyle(current))).toBeCloseTo(expected, 2);
    });

    it('gives no weight to an edit that only ran it', async () => {
      const after = await restyle(whole);
      expect(measureSurvival({ before: whole, after, current: after }).weight).toBe(0);
    });
  });
});

// Black 26.12.0 wrote the second file: black - < orders.py.txt > orders.black.txt
describe('measureSurvival, after Black', () => {
  const written = read('fixtures/orders.py.txt');
  const black = read('fixtures/orders.black.txt');
  const without = (from: string, to: string): string =>
    written.slice(0, written.indexOf(from)) + written.slice(written.indexOf(to));

  it.each([
    ['an import that it wrapped in parentheses', 'from decimal', 'class'],
    ['a class that lost its parentheses', 'class', '#limits'],
    ['statements that it split', '  def __init__', '  def drain'],
    ['numbers', 'MASK', 'TITLE'],
    ['strings, their prefixes and escapes', 'TITLE', '#summary'],
    ['a function that it rewrapped', '#summary', '#export'],
    ['a continued line', '  assert', '  return('],
  ])('sees %s as kept, or as restored', (_name, from, to) => {
    expect(survival(without(from, to), written, black)).toBe(1);
    expect(survival(written, without(from, to), black)).toBe(0);
  });

  it.each([
    ['an insertion', '#export', 'def audit(ledger):\n  return(ledger.rows)\n#export'],
    ['a replacement', 'row.amount>=0', 'row.is_charge'],
    ['a line moved into a loop', '    self.flush()', '      self.flush()'],
  ])('sees %s as reverted, or as kept', (_name, text, edited) => {
    expect(survival(written, written.replace(text, edited), black)).toBe(0);
    expect(survival(written.replace(text, edited), written, black)).toBe(1);
  });

  it('gives no weight to an edit that only ran it', () => {
    expect(measureSurvival({ before: written, after: black, current: black }).weight).toBe(0);
  });
});
