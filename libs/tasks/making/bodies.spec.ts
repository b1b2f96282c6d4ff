import { describe, expect, it } from '@jest/globals';
import { bodyIn, withBody, withoutFeature } from '../feature.js';
import { bodiesOf } from './bodies.js';
import { AnswerSearch } from './answer-search.js';

const found = (path: string, text: string) =>
  bodiesOf(path, text).map(({ name, start, end }) => [name, text.slice(start, end).trim()]);

const deleted = (path: string, text: string) => withoutFeature(text, bodiesOf(path, text)[0]!);

describe('JavaScript and TypeScript', () => {
  it('has named functions in all their forms, and none within another', () => {
    const text = `
      const brace = '} function fake() {', pattern = /}/; // function gone() {}
      export function outer<T>(x: T): T { function inner() {} return x; }
      export function outer(x: string): string;
      export const arrow = (a: number) => ({ a });
      export default function () { a; }
      @sealed class Cart { #count = () => 1; get size() { b; } static async *each() { c; } }
      const api = { get(url) { d; }, put: function () { e; } } as Api;
      Cart.prototype.add = function () { f; };
      module.exports.run = async () => { g; };
      (function wrapper() { function wrapped() { h; } })();
      list.map((x) => <number>x);`;
    expect(found('a.ts', text)).toEqual([
      ['outer', '{ function inner() {} return x; }'],
      ['arrow', '({ a })'],
      ['default', '{ a; }'],
      ['Cart.#count', '1'],
      ['Cart.size', '{ b; }'],
      ['Cart.each', '{ c; }'],
      ['api.get', '{ d; }'],
      ['api.put', '{ e; }'],
      ['Cart.add', '{ f; }'],
      ['run', '{ g; }'],
      ['wrapped', '{ h; }'],
    ]);
    expect(found('a.jsx', 'const A = () => <b>{"}"}</b>;')).toEqual([['A', '<b>{"}"}</b>']]);
  });

  it("deletes a body, and keeps the file's mark, line ends and tabs", () => {
    expect(
      deleted('a.js', '\uFEFF// 😀\r\nclass A {\r\n\tf() {\r\n\t\treturn 1;\r\n\t}\r\n}'),
    ).toBe(
      "\uFEFF// 😀\r\nclass A {\r\n\tf() {\r\n\t\tthrow new Error('not implemented');\r\n\t}\r\n}",
    );
    expect(deleted('a.js', 'const f = () => 1, g = 2;')).toBe(
      "const f = () => {\n  throw new Error('not implemented');\n}, g = 2;",
    );
  });
});

it('ends a Python body where it ends, even if the grammar cannot follow it', () => {
  const odd =
    'with (open(a) as f, open(b) as g):\n        y = f"{x["a"]}" + """\nb"""\n    return y';
  const text = `def odd(x):\n    ${odd}\n\n# Next.\n@cache\ndef next(x):\n    return (\n1)\nLAST = 2\n`;
  expect(found('a.py', text)).toEqual([
    ['odd', odd],
    ['next', 'return (\n1)'],
  ]);
});

describe('Python', () => {
  const text = [
    'TEXT = """',
    'def fake(): pass',
    '"""',
    'class Cart:',
    '    @property',
    '    async def size(self, key=lambda x: x) -> "a:b":',
    '        """Counts. 😀"""',
    '        # the answer in words',
    '        def inner(): pass',
    '',
    '        return 1',
    '',
    '    def abstract(self):',
    '        """Only words."""',
    'def short(): return 2',
    '',
  ].join('\n');

  it.each([
    ['as it is', text],
    ['saved on Windows', `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ])('has functions and methods, %s', (_, given) => {
    expect(found('a.py', given).map(([name, body]) => [name, body!.replace(/\s+/g, ' ')])).toEqual([
      ['Cart.size', '# the answer in words def inner(): pass return 1'],
      ['short', 'return 2'],
    ]);
    expect(deleted('a.py', given)).toBe(
      given.replace(/# the answer[^]*return 1/, 'raise NotImplementedError'),
    );
  });

  it('lines a stub up with the body that it replaces', () => {
    expect(deleted('a.py', 'def f():  # why\n\treturn 1\nx = 1')).toBe(
      'def f():\n\traise NotImplementedError\nx = 1',
    );
    expect(deleted('a.py', 'def f(): return (1,\n  2)\n')).toBe(
      'def f(): raise NotImplementedError\n',
    );
  });
});

it('takes a completion up to the end of its function', () => {
  const [js, py] = ['class A {\n  f() { 0 }\n}', 'def f():\n    pass\nx = 1'];
  const complete = (path: string, text: string, completion: string) => {
    const body = bodiesOf(path, text)[0]!;
    return withBody(text, body, bodyIn(completion, body));
  };
  expect(complete('a.js', js, '\n    if (a) {\n    }\n\n    b;\n  }\n  g() {')).toBe(
    'class A {\n  f() {\n    if (a) {\n    }\n\n    b;\n  }\n}',
  );
  expect(complete('a.py', py, '\n    return 1\n\nimport os')).toBe('def f():\n    return 1\nx = 1');
});

it('finds an answer that was formatted or quoted, and no other code', () => {
  const answer = "const parts = text.split(', ');\nreturn parts.map((part) => part.trim());";
  const search = new AnswerSearch([
    ['long', answer],
    ['short', 'return parts;'],
  ]);
  expect(
    search.within('const parts=text.split(", ")\n  return parts.map((part)=>part.trim())'),
  ).toEqual(['long']);
  expect(search.within(JSON.stringify({ sourcesContent: [answer] }))).toEqual(['long']);
  expect(search.within("const parts = text.split(', ');\nreturn parts;")).toEqual([]);
});
