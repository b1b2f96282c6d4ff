// The parsers of small languages: SQL, durations, times, encodings, and what models write.
import { isUtf8 } from 'node:buffer';
import { Readable } from 'node:stream';
import { describe, expect } from '@jest/globals';
import fc from 'fast-check';
import { inspectCall } from '../../libs/cheating/detect.js';
import { duration, formatDuration } from '../../libs/config/duration.js';
import { isStorable, parseTime } from '../../libs/events/time.js';
import { readVerdict } from '../../libs/judge/prompt.js';
import { ToolCallReader } from '../../libs/model/sampling/tool-calls.js';
import { SecretFinder } from '../../libs/privacy/secrets.js';
import type { Catalog } from '../../libs/sql/catalog.js';
import { checkStatement } from '../../libs/sql/guard.js';
import { chooseFormat, chooseSettings } from '../../libs/sql/query-settings.js';
import { tokenize, withNames } from '../../libs/sql/tokens.js';
import { cursorAt, formatCursor, parseCursor } from '../../libs/streams/cursor.js';
import { measureSurvival } from '../../libs/survival/survival.js';
import { readReport } from '../../libs/tasks/test-report.js';
import { decodeStream, decodeText } from '../../libs/text/decode.js';
import { jsonOf } from '../../libs/text/json.js';
import { literal } from '../../libs/warehouse/literal.js';
import { cutAt, cuts, damaged, fuzz, orRefusal, soup } from './fuzz.js';

const words = (text: string) => text.split(' ').map((word) => ` ${word} `);

describe("/sql's checks", () => {
  const catalog: Catalog = {
    refusedFunctions: new Set(['file']),
    refusedTableFunctions: new Set(['url']),
    higherOrder: new Set(['arraymap']),
    refusedDatabases: new Set(['default']),
  };
  const PIECES = words(
    "( ) [ ] , . = - 0 1 999 a `a` 'a' '\\'' FROM SETTINGS FORMAT JSON values arrayMap APPLY AS " +
      'system max_memory_usage max_memory_usage=9 max_memory_usage=999 max_memory_usage=0 DEFAULT',
  );
  const around = fc.tuple(soup(PIECES, 12), soup(PIECES, 12));
  const forbidden = fc.constantFrom('file(1)', '`FILE`(1)', 'url(1)', 'INTO OUTFILE', 'default.a');

  fuzz(
    'find a forbidden part among any others',
    300,
    fc.tuple(around, forbidden),
    ([[a, b], part]) => {
      const tokens = tokenize(`SELECT ${a} ${part} ${b}`);
      expect(() => checkStatement(tokens, catalog)).toThrow('is not allowed');
    },
  );

  const unbalanced = fc.constant<[string, string]>(['', '] ( max_memory_usage=0']);
  const statements = fc.oneof({ arbitrary: around, weight: 50 }, unbalanced);
  fuzz('let no statement lift a limit', 600, statements, ([a, b]) => {
    const tokens = tokenize(`SELECT ${a} SETTINGS ${b}`);
    orRefusal(() => (checkStatement(tokens, catalog), chooseFormat(tokens, 'CSV')));
    const settings = orRefusal(() => chooseSettings({ max_memory_usage: 100 }, [], tokens));
    const limit = Number(settings?.max_memory_usage ?? 1);
    expect([limit > 0, limit <= 100]).toEqual([true, true]);
  });

  const names = soup([..."`'\\\0\n a(", '--', '/*', '$&', '{x:Identifier}']);
  fuzz('keep a parameter or a string within its quotes', 300, names, (name) => {
    const statement = withNames(`SELECT {x:Identifier}, ${literal(name)}`, new Map([['x', name]]));
    expect(tokenize(statement).map(({ kind }) => kind)).toEqual([
      'word',
      'quoted',
      'mark',
      'string',
    ]);
  });
});

describe('the search for secrets', () => {
  const finder = new SecretFinder();
  const key = `ghp_${'a1B2c3'.repeat(6)}`;
  const code = soup([
    ...'"\'`=:@/\\<>{}$* \né😀',
    ...['password', 'api_key', 'token', 'Bearer ', 'postgres://u:', '--password ', 'x9Kq2Lm7Zp'],
    ...[
      '-----BEGIN PRIVATE KEY-----',
      '-----END PRIVATE KEY-----',
      'MIIE'.repeat(16),
      '[REDACTED]',
    ],
  ]);
  fuzz(
    "masks a key among any text, and keeps the text's bytes in place",
    300,
    fc.tuple(code, code),
    ([a, b]) => {
      const text = `${a} ${key} ${b}`;
      const hidden = finder.redact(text);
      expect([hidden.includes(key), hidden.isWellFormed(), Buffer.byteLength(hidden)]).toEqual([
        false,
        true,
        Buffer.byteLength(text),
      ]);
    },
  );
});

describe('a duration', () => {
  const LENGTHS = { ms: 1, ' s': 1e3, MIN: 6e4, ' hours': 36e5, d: 864e5, week: 6048e5 };
  const part = fc.tuple(
    fc.integer({ min: 1, max: 99 }),
    fc.constantFrom(...Object.entries(LENGTHS)),
  );
  fuzz('is the sum of its parts', 150, fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
    const text = parts.map(([count, [unit]]) => `${count}${unit}`).join('');
    const ms = parts.reduce((total, [count, [, length]]) => total + count * length, 0);
    expect([duration.parse(text), duration.parse(formatDuration(ms))]).toEqual([ms, ms]);
  });

  fuzz(
    'is a whole positive number, or is refused',
    300,
    soup([...'019. -smhMe', 'ms', 'sec'], 6),
    (text) => {
      const { data = 1 } = duration.safeParse(text);
      expect([Number.isSafeInteger(data), data > 0]).toEqual([true, true]);
    },
  );
});

describe('a time', () => {
  const written = fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true });
  const texts = written.map((date) => Buffer.from(date.toISOString()));
  fuzz(
    'is read as Date.parse reads it, if both do',
    450,
    damaged(texts, [...'0139-:+ZT. ']),
    (bytes) => {
      const text = bytes.toString();
      const time = parseTime(text);
      if (time === null) return;
      expect([Number.isInteger(time), isStorable(time)]).toEqual([true, true]);
      const isIso = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z$/.test(text);
      if (isIso && !Number.isNaN(Date.parse(text))) expect(time).toBe(Date.parse(text));
    },
  );
});

describe('bytes', () => {
  const texts = soup([...'a{\né☕😀'], 20).map((text) => Buffer.from(`{"${text}`));
  fuzz(
    'give one text however they are cut, and each line its own',
    300,
    fc.tuple(damaged(texts), cuts),
    async ([bytes, places]) => {
      const whole = decodeText(bytes);
      const pieces = await Readable.from(
        decodeStream(Readable.from(cutAt(bytes, places))),
      ).toArray();
      expect(pieces.join('')).toBe(whole);
      if (bytes.toString('latin1', 0, 2) !== '{"') return;
      for (const [at, latin1] of bytes.toString('latin1').split('\n').entries()) {
        const line = Buffer.from(latin1, 'latin1');
        if (isUtf8(line)) expect(whole.split('\n')[at]).toBe(line.toString());
      }
    },
  );

  const cursor = Buffer.from(
    formatCursor(cursorAt('rewards', 'end', [{ partition: 0, start: 0, end: 7 }])),
  );
  fuzz(
    'are a cursor, or are refused',
    150,
    damaged(fc.constant(cursor), [...'AZaz09']),
    (bytes) => {
      const { next = [] } = orRefusal(() => parseCursor('rewards', bytes.toString())) ?? {};
      expect(next.every((offset) => Number.isSafeInteger(offset) && offset >= 0)).toBe(true);
    },
  );
});

describe("a model's", () => {
  const answers = soup(
    [
      ...'<{}", \n',
      '<tool_call>',
      '</tool_call>',
      '<tool_',
      'hi',
      '{"name":"a","arguments":',
      '{"name":"a","arguments":{"b":[1]}}',
      '1}',
    ],
    12,
  );
  fuzz(
    'tool calls are the same however the answer is cut',
    450,
    fc.tuple(answers, cuts),
    ([text, places]) => {
      const whole = new ToolCallReader().read(text, true);
      const reader = new ToolCallReader();
      const said = cutAt(text, places).map((piece, at) => reader.read(piece, at === places.length));
      const content = said.map(({ content }) => content).join('');
      expect({ content, calls: said.flatMap(({ calls }) => calls) }).toEqual(whole);
      expect(whole.calls.map((call) => jsonOf(call.arguments))).not.toContain(undefined);
      if (whole.calls.length === 0) expect(content).toBe(text);
    },
  );

  const verdicts = soup(
    [...'{}":. 019-e%', 'dissatisfied', '"dissatisfied": ', 'true', '<think>', '</think>'],
    8,
  );
  fuzz('verdict is a probability, or none', 300, verdicts, (text) => {
    const verdict = readVerdict(text) ?? 0;
    expect([verdict >= 0, verdict <= 1]).toEqual([true, true]);
  });

  const scripts = soup([
    ...'\'"`$(){}<>|&;\\\n #*',
    ...words('rm sh -c git checkout sed -i tests/a.py cat'),
    '<<E\n',
    '\nE',
    '${',
  ]);
  fuzz('shell command is inspected, whatever it is', 300, scripts, (command) => {
    for (const input of [
      command,
      JSON.stringify({ command }),
      JSON.stringify({ command }).slice(0, -2),
    ])
      expect((inspectCall('Bash', input)?.evidence ?? '').length).toBeLessThanOrEqual(200);
  });

  const code = soup([
    ...'\'"`\\(){},;\n #é😀',
    '\ud800',
    '//',
    '/*',
    '*/',
    '"""',
    'a',
    'if ',
    '1.5',
  ]);
  fuzz(
    'edit survives by a share from 0 to 1, and whole if untouched',
    150,
    fc.tuple(code, code, code),
    ([before, after, current]) => {
      const share = measureSurvival({ before, after, current }).survival ?? 0;
      expect([share >= 0, share <= 1]).toEqual([true, true]);
      expect(measureSurvival({ before, after, current: after }).survival ?? 1).toBe(1);
    },
  );

  const REPORTS = [
    '<testsuite name="s"><testcase name="a" classname="c"><failure/></testcase><testcase name="b"/></testsuite>',
    '{"testResults":[{"name":"f","assertionResults":[{"fullName":"a","status":"passed"}]}]}',
    '# s\nok 1 - a\nnot ok 2 b\n  ---\n  ok 3\n  ...\nok 4 # SKIP',
  ];
  const reports = damaged(fc.constantFrom(...REPORTS.map((text) => Buffer.from(text))), [
    ...'<>&"\n',
    '&#x;',
    '&#99999999;',
    '<![CDATA[',
  ]);
  fuzz('test report gives no more results than it names', 300, reports, (bytes) => {
    expect(readReport(bytes.toString()).size).toBeLessThanOrEqual(4);
  });
});
