import { describe, expect, it } from '@jest/globals';
import { measureSurvival } from './survival.js';

type Text = string | null;
type Case = [name: string, before: Text, after: Text, current: Text, expected: number];

const file = (...lines: string[]): string => lines.map((line) => `${line}\n`).join('');

const HEAD = file("import { open } from './store.js';", 'const store = open(path);');
const TAIL = file('export function stop() {', '  store.close();', '  return null;', '}');
const ONE = file('const limit = read(config.limit);');
const TWO = file('const delay = wait(period.delay);');
const OTHER = file('let attempts = 0;', 'while (attempts < 3) await retry(attempts++);');
const BASE = HEAD + TAIL;
const BOTH = HEAD + ONE + TWO + TAIL;
const within = (text: string): string => HEAD + text + TAIL;

const SUM = file(
  'export function sum(items) {',
  '  let total = 0;',
  '  for (const item of items) {',
  '    if (item.taxed) total += item.price;',
  '  }',
  '  return total;',
  '}',
);
/** Shares every keyword and mark with SUM, and no name. */
const SAME_SHAPE = file(
  'export function weigh(parcels) {',
  '  let grams = 1;',
  '  for (const box of parcels) {',
  '    if (box.full) grams += box.mass;',
  '  }',
  '  return grams;',
  '}',
);
const handler = (name: string, work: string): string =>
  file(`function ${name}(req, res) {`, '  checkSession(req);', `  ${work};`, '  res.end();', '}');
const LIST = handler('list', 'sendRows(table)');
const DROP = handler('drop', 'erase(target)');
const settings = (...values: number[]): string =>
  file(...values.map((value, n) => `${['width', 'height', 'depth', 'margin'][n]!}: ${value}`));

const LOOP = file('for row in rows:', '    save(row)', '    commit()', 'close()');
const AFTER_LOOP = file('for row in rows:', '    save(row)', 'commit()', 'close()');
const twoSpaces = (text: string): string => text.replaceAll('    ', '  ');
const minified = (text: string): string => text.replace(/\s*\n\s*/g, '');
const commented = (mark: string, text: string): string => text.replace(/^(?=.)/gm, mark);
const copies = (count: number): string => 'x = x + 1\n'.repeat(count);

const CASES: Record<string, Case[]> = {
  'an insertion': [
    ['kept', BASE, BOTH, BOTH, 1],
    ['reverted', BASE, BOTH, BASE, 0],
    ['half kept', BASE, BOTH, within(TWO), 0.5],
    ['moved', BASE, BOTH, TWO + BASE + ONE, 1],
    ['beside an unrelated one', BASE, BOTH, within(ONE + OTHER + TWO), 1],
    ['with the rest deleted', BASE, BOTH, ONE + TWO, 1],
    ['replaced by other code', BASE, BOTH, within(OTHER), 0],
    ['with CRLF and a BOM', BASE, BOTH, `\uFEFF${BOTH.replaceAll('\n', '\r\n')}`, 1],
    ['joined into one line', BASE, BOTH, BOTH.replaceAll('\n', ' '), 1],
    ['reverted and reindented', BASE, BOTH, BASE.replaceAll('  ', '\t'), 0],
    ['reverted, with edits at both ends', BASE, BOTH, OTHER + BASE + SUM, 0],
    ['of names, since sorted', 'use { m }', 'use { m, zeta, beta }', 'use { beta, m, zeta }', 1],
    ['of keywords, moved', BASE, within('return null;\n'), `return null;\n${BASE}`, 1],
    [
      'rewritten but for one word',
      '',
      file('line 10', 'line 11', 'line 12'),
      file('line 30', 'line 31', 'line 32'),
      0,
    ],
    ['rewritten in the same shape', BASE, within(SUM), within(SAME_SHAPE), 0],
    // Of its 95 characters, 15 are that name.
    ['with a variable renamed', BASE, within(SUM), within(SUM.replaceAll('total', 'n')), 80 / 95],
  ],
  'a deletion': [
    ['kept', BOTH, BASE, BASE, 1],
    ['kept, with edits at both ends', BOTH, BASE, OTHER + BASE + SUM, 1],
    ['reverted', BOTH, BASE, BOTH, 0],
    ['reverted, with edits at both ends', BOTH, BASE, OTHER + BOTH + SUM, 0],
    ['half restored', BOTH, BASE, within(ONE), 0.5],
    ['restored elsewhere', BOTH, BASE, BASE + ONE + TWO, 0],
    ['with other code in its place', BOTH, BASE, within(OTHER), 1],
    ['with code of the same shape in its place', within(SUM), BASE, within(SAME_SHAPE), 1],
    ['in a file since deleted', BOTH, BASE, null, 0],
    ['in a file since emptied', BOTH, BASE, '\n', 0],
  ],
  'a replacement': [
    ['kept', within(ONE), within(SUM), within(SUM) + OTHER, 1],
    ['reverted', within(ONE), within(SUM), within(ONE) + OTHER, 0],
    ['replaced by a third text', within(SUM), within(ONE + TWO), within(OTHER), 0],
    ['deleted', within(ONE), within(OTHER), BASE, 0],
    ['kept, with the old text back too', within(OTHER), within(SUM), within(SUM + OTHER), 95 / 143],
    ['of a value, changed again', 'wait = 10', 'wait = 20', 'wait = 30', 0],
    ['of a value, its name changed', 'wait = 10', 'wait = 20', 'delay = 20', 1],
    [
      'of values, half reverted',
      settings(1, 2, 3, 4),
      settings(5, 6, 7, 8),
      settings(5, 2, 7, 4),
      0.5,
    ],
    [
      'of values, half changed',
      settings(1, 2, 3, 4),
      settings(5, 6, 7, 8),
      settings(5, 6, 9, 9),
      0.5,
    ],
    ['of an operator, kept', 'if (a < b) go()', 'if (a <= b) go()', 'if (a <= b) go(1)', 1],
    [
      'of an operator, reverted',
      'if (a < b) go()',
      'if (a <= b) go()',
      'if (a < b) go(); c = 1',
      0,
    ],
    ['of a keyword, kept', 'on = false', 'on = true', `${OTHER}on = true\n${ONE}`, 1],
    ['of a keyword, reverted', 'on = false', 'on = true', 'on = false\nup = true', 0],
    ["of a name's case, reverted", 'get(userId)', 'get(userID)', 'get(userId)\ngo()', 0],
    // The note has 3 characters, and so stood in for 18 of the 95.
    ['of a function by a note, since dropped', within(SUM), within('//x\n'), BASE, 77 / 98],
  ],
  'two changes in one file': [
    ['the insertion reverted', ONE + BASE, BASE + TWO, BASE, 0.5],
    ['the deletion reverted', ONE + BASE, BASE + TWO, ONE + BASE + TWO, 0.5],
  ],
  'text that the file held anyway': [
    ['a word, reverted but used elsewhere', 'run(a)\n', 'await run(a)\n', `run(a)\n${OTHER}`, 0],
    [
      'a word, kept but deleted elsewhere',
      `run(a)\n${OTHER}`,
      `await run(a)\n${OTHER}`,
      'await run(a)',
      1,
    ],
    ['a copied line, reverted', BASE, `store.close();\n${BASE}`, BASE + OTHER, 0],
    ['a copied line, kept', BASE, `store.close();\n${BASE}`, `store.close();\n${BASE}${OTHER}`, 1],
    ['a copied function, reverted', within(SUM), SUM + within(SUM), OTHER + within(SUM), 0],
    [
      'one of two copies deleted, then restored',
      SUM + within(SUM),
      within(SUM),
      SUM + within(SUM) + ONE,
      0,
    ],
    ['a function like its neighbour, reverted', LIST, DROP + LIST, OTHER + LIST, 0],
    ['a function, its like deleted', LIST, LIST + DROP, DROP, 1],
    [
      'the stock lines of a rewritten function',
      LIST,
      LIST + DROP,
      LIST + handler('ping', 'pong()'),
      0,
    ],
    [
      'a stock line, reverted but written elsewhere',
      ONE + TWO,
      `${ONE}return null;\n${TWO}`,
      ONE + TWO + TAIL,
      0,
    ],
    ['a repeated line, a quarter kept', copies(5000), copies(5040), OTHER + copies(5010), 0.25],
    ['a repeated line, a quarter restored', copies(5040), copies(5000), OTHER + copies(5010), 0.75],
  ],
  'an item of a list': [
    ['an argument, moved', 'f(a, b=1)', 'f(a, b=1, wait=5)', 'f(a, wait=5, b=1)', 1],
    [
      'an argument, given to the next call',
      'read(a)\nsave(b)',
      'read(a, n)\nsave(b)',
      'read(a)\nsave(b, n)',
      0,
    ],
    ['an import, sorted with another', 'use { m, n }', 'use { m, n, a }', 'use { a, b, m, n }', 1],
    [
      'an import, restored at the front',
      'use { m, n, a }',
      'use { m, n }',
      'use { a, b, m, n }',
      0,
    ],
    [
      'a key, sorted and spread over lines',
      '{"name":"app","port":80}',
      '{"name":"app","port":80,"debug":true}',
      JSON.stringify({ debug: true, name: 'app', port: 80 }, null, 2),
      1,
    ],
    ['a value, given to another key', 'f(a=1, b=2)', 'f(a=5, b=2)', 'f(a=1, b=5)', 0],
  ],
  'code and comments': [
    ['commented out', BASE, within(SUM), within(commented('// ', SUM)), 0],
    ['half commented out', BASE, BOTH, within(commented('# ', ONE) + TWO), 0.5],
    ['put in a block comment', BASE, BOTH, within(`/*\n${ONE}*/\n${TWO}`), 0.5],
    ['a changed value, commented out', 'wait = 10', 'wait = 20', '-- wait = 20', 0],
    ['under a new comment', BASE, BOTH, within(`/* Why. */\n${ONE}// And why.\n${TWO}`), 1],
    ['deleted, and back only as a comment', BOTH, BASE, within(commented('// ', ONE + TWO)), 1],
    ['a comment, moved to its own line', 'go()', 'go() # not twice', '# not twice\ngo()', 1],
    ['a comment, rewrapped', '', '// only once a day\n', '// only once\n// a day\n', 1],
    ['uncommented, and kept', commented('// ', ONE), ONE, ONE + TWO, 1],
    [
      'uncommented, and commented again',
      commented('// ', ONE),
      ONE,
      commented('// ', ONE) + TWO,
      0,
    ],
  ],
  'a reordering': [
    ['of lines, kept', ONE + TWO, TWO + ONE, TWO + OTHER + ONE, 1],
    ['of lines, undone', ONE + TWO, TWO + ONE, OTHER + ONE + TWO, 0],
    ['of functions, kept', LIST + SUM, SUM + LIST, HEAD + SUM + LIST, 1],
    ['of functions, undone', LIST + SUM, SUM + LIST, HEAD + LIST + SUM, 0],
    [
      'of a keyword, undone',
      `${ONE}break\n${TWO}`,
      `${ONE}${TWO}break\n`,
      `${HEAD}${ONE}break\n${TWO}`,
      0,
    ],
    ['of arguments, kept', 'f(a, b)', 'f(b, a)', 'f(b, a)\ng()', 1],
    ['of arguments, undone', 'f(a, b)', 'f(b, a)', 'f(a, b)\ng()', 0],
  ],
  'an edit of whitespace or punctuation alone': [
    ['out of a loop, kept', LOOP, AFTER_LOOP, `import db\n${twoSpaces(AFTER_LOOP)}`, 1],
    ['out of a loop, reverted', LOOP, AFTER_LOOP, `import db\n${twoSpaces(LOOP)}`, 0],
    ['into a loop, kept', AFTER_LOOP, LOOP, twoSpaces(LOOP), 1],
    ['into a loop, reverted', AFTER_LOOP, LOOP, `${AFTER_LOOP}done()`, 0],
    ['under a YAML key, reverted', 'a:\n  b: 1\nc: 2', 'a:\n  b: 1\n  c: 2', 'a:\n  b: 7\nc: 2', 0],
    ['a call, kept', 'x = next', 'x = next()', 'x = next();\ngo()', 1],
    ['a call, reverted', 'x = next', 'x = next()', 'x = next;\ngo()', 0],
    ['grouping, kept', 'y = a + b * c', 'y = (a + b) * c', 'y =\n  (a + b) * c;', 1],
    ['grouping, reverted', 'y = a + b * c', 'y = (a + b) * c', 'y = a+b*c;', 0],
    ['quoting, kept', 'mode = fast', "mode = 'fast'", 'mode = "fast"', 1],
    ['a version, reverted', 'python: 3.1', 'python: 3.10', 'python: 3.1\nos: linux', 0],
    ['formatting, undone exactly', BASE, BASE.replaceAll('  ', '\t'), BASE, 0],
  ],
  'a whole file': [
    ['created and kept', null, BASE, BASE, 1],
    ['created and deleted', null, BASE, null, 0],
    ['created and half kept', null, ONE + TWO, ONE, 0.5],
    ['created and rewritten', null, SUM, SAME_SHAPE, 0],
    ['created empty and deleted', null, '', null, 0],
    ['deleted and still gone', BASE, null, null, 1],
    ['deleted and restored', BASE, null, BASE, 0],
    ['deleted and half restored', ONE + TWO, null, TWO, 0.5],
  ],
  'other kinds of text': [
    ['minified, kept', minified(BASE), minified(BOTH), minified(OTHER + BOTH), 1],
    ['minified, half kept', minified(BASE), minified(BOTH), minified(within(TWO) + OTHER), 0.5],
    ['minified, reverted', minified(BASE), minified(BOTH), minified(OTHER + BASE), 0],
    [
      'prose, half kept',
      'Hello.',
      'Hello. Rain fell all day. Snow came by dusk.',
      'Hello. Snow came by dusk.',
      0.5,
    ],
    [
      'prose, reworded',
      'Hi.',
      'Hi. The cache is kept in the folder.',
      'Hi. The log is sent to the broker.',
      0,
    ],
    ['SQL, its keywords raised', '', 'select id from users', 'SELECT id\nFROM users', 1],
    ['Russian, half kept', '', file('один два', 'пять сто'), file('пять сто'), 0.5],
    ['Chinese, half kept', '你好。', '你好。今天下雨了明日会放晴', '你好。今天下雨了', 0.5],
    ['Chinese, rewrapped', '', '今天下雨了明日会放晴', '今天下雨\n了明日会放晴', 1],
    ['Japanese, reverted', 'これは本です', 'これは赤い本です', 'これは本です。はい', 0],
    ['an emoji, replaced', 'ok', 'ok 😀', 'ok 😁', 0],
  ],
};

describe.each(Object.entries(CASES))('measureSurvival of %s', (_subject, cases) => {
  it.each(cases)('%s', (_name, before, after, current, expected) => {
    const measured = measureSurvival({ before, after, current });
    expect(measured.survival).toBeCloseTo(expected, 2);
    expect(measured.weight).toBeGreaterThan(0);
  });
});

describe('the weight of an edit', () => {
  it.each<[string, Text, Text, number]>([
    ['is the characters added and removed', 'wait = 10', 'wait = 2500', 6],
    ['leaves out whitespace', null, 'a = b + 12\n', 6],
    ['is one for each level of a block', LOOP, AFTER_LOOP, 1],
    ['is nothing for no change', BASE, BASE, 0],
    ['is nothing for layout', 'f(a,b)', 'f(\r\n\ta,\r\n\tb,\r\n);\r\n', 0],
    ['is nothing for the width of an indent', LOOP, twoSpaces(LOOP), 0],
    ['is nothing for the kind of quote', "say('hi')", 'say("hi")', 0],
    ['is nothing for a file that never existed', null, null, 0],
  ])('%s', (_name, before, after, weight) => {
    expect(measureSurvival({ before, after, current: after })).toEqual({ survival: 1, weight });
  });

  it('is nothing for line ends, even when they are changed back', () => {
    const after = `\uFEFF${BASE.replaceAll('\n', '\r\n')}`;
    expect(measureSurvival({ before: BASE, after, current: BASE }).weight).toBe(0);
  });
});
