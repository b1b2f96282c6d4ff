import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { inference } from '../../test/events.js';
import { loadConfig } from '../config/load.js';
import { parseBody } from '../events/body.js';
import { MAX_ID_LENGTH } from '../events/conform.js';
import { MAX_RECORD_BYTES } from '../log/kafka/topic-specs.js';
import { packagePath } from '../package/paths.js';
import { MAX_UPLOAD_BYTES } from '../publishing/upload.js';
import { chooseSettings } from '../sql/query-settings.js';
import { tokenize } from '../sql/tokens.js';
import { LIMITS } from './limits.js';
import { RateLimit } from './rate.js';

const UNITS: Record<string, number> = { '': 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

it('states every limit in docs/limits.md, as the code has it', () => {
  const { limits, policies } = loadConfig({});
  const { max_events } = policies.get('default')!;
  const others = { upload: MAX_UPLOAD_BYTES, id: MAX_ID_LENGTH, max_events, ...limits };
  const all = { ...LIMITS, ...others };
  const ROWS: Record<keyof typeof all, string> = {
    eventsBodyBytes: 'body of `/v1/events`',
    bodyBytes: 'body of any other route',
    samplerBodyBytes: 'body at [the sampler]',
    upload: "a trainer's [upload]",
    queryBytes: 'a query',
    eventsPerBody: 'events in a body',
    otlpRecordsPerBody: 'OTLP spans',
    otlpResourceBytes: "an OTLP body's resources",
    nodesPerBody: 'objects, arrays and strings',
    linesNotInUtf8: 'lines of a body',
    nesting: 'levels of nesting',
    tokensPerInference: 'tokens of an inference',
    textBytes: 'text of an event',
    entries: 'attributes of an event',
    eventBytes: 'an event on the log',
    linkedInferences: 'inferences of an episode',
    id: 'characters of an id',
    max_events: 'events of an episode',
    requests_per_second: 'requests a second',
  };
  const page = readFileSync(packagePath('docs/limits.md'), 'utf8');
  const stated = [...page.matchAll(/^\| (.+?) +\| ([\d,]+) ?(\wiB)? +\|/gm)].map(
    ([, name, digits, unit = '']) => [
      Object.entries(ROWS).find(([, start]) => name!.startsWith(start))?.[0],
      Number(digits!.replaceAll(',', '')) * UNITS[unit]!,
    ],
  );
  expect(Object.fromEntries(stated)).toEqual(all);
  expect(LIMITS.eventBytes).toBeLessThan(MAX_RECORD_BYTES);
});

it('takes an event at each limit, and refuses only the one past it', () => {
  // The event and its attributes are two levels.
  const nested = (depth: number): unknown => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  const cases = (more: number) => [
    { attributes: { deep: nested(LIMITS.nesting - 2 + more) } },
    { attributes: { ...Array<number>(LIMITS.entries + more).fill(1) } },
    { sampling: { stop: Array<string>(LIMITS.entries + more).fill('x') } },
    { prompt_tokens: [], parent_id: 'p', prefix_length: LIMITS.tokensPerInference - 2 + more },
  ];
  const events = [...cases(0), ...cases(1)].map((fields) => inference('e', fields));
  const { rejected } = parseBody(Buffer.from(JSON.stringify(events)), () => undefined);
  expect(rejected.map(({ index, error }) => [index, error.split(':')[0]])).toEqual([
    [4, 'attributes'],
    [5, 'attributes'],
    [6, 'sampling.stop'],
    [7, 'prefix_length'],
  ]);
});

it('reads to the end of as many settings as a query can hold', () => {
  const tokens = tokenize(`SELECT 1 SETTINGS ${'a = 1, '.repeat(30_000)}a = 1`);
  expect(() => chooseSettings({}, [], tokens)).toThrow('the setting a cannot be changed');
});

it("counts each caller's requests afresh each second", () => {
  const limit = new RateLimit(2);
  const calls = [
    ['a', 0],
    ['a', 500],
    ['b', 600],
    ['a', 999],
    ['a', 1000],
  ] as const;
  const refused = calls.map(([caller, now]) => limit.refusalOf(caller, now) !== undefined);
  expect(refused).toEqual([false, false, false, true, false]);
});
