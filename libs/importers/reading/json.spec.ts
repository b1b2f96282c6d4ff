import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { fileSaver, ndjson } from '../../../test/importing.js';
import { readJson } from './json.js';
import { readLines } from './lines.js';
import { readText } from './text.js';

const save = fileSaver();

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
const read = (content: string | Buffer) => all(readJson(readText(save('a', content))));
const CUT = 'not valid JSON, or cut off';

describe('readJson', () => {
  it('finds the same objects in any layout, however the text is cut', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'a{}[],"\\\n ') });
    const objects = fc.array(fc.record({ a: text, b: fc.array(fc.record({ c: text })) }));
    const layouts = fc.constantFrom<(values: object[]) => string>(
      ndjson,
      (values) => JSON.stringify(values),
      (values) => JSON.stringify(values, null, 2),
      (values) => values.map((value) => JSON.stringify(value, null, '\t')).join('\n'),
      (values) => values.map((value) => JSON.stringify(value)).join(''),
      (values) => ndjson(values.map((value) => [value])),
    );
    await fc.assert(
      fc.asyncProperty(
        objects,
        layouts,
        fc.integer({ min: 1, max: 9 }),
        async (values, lay, size) => {
          const pieces = lay(values).match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [];
          const found = await all(readJson(Readable.from(pieces)));
          expect(found.map((item) => ('value' in item ? item.value : item))).toEqual(values);
        },
      ),
      { seed: 1 },
    );
  });

  it('says how much a lost brace took with it', async () => {
    expect(await read('[\n {\n "a": 1,\n {\n "a": 2\n }\n]\n')).toEqual([
      { number: 2, fault: `${CUT}: left out up to line 7` },
    ]);
  });

  it('reads an array among the lines of NDJSON', async () => {
    expect(await read('{"a": 1}\n[{"a": 2}]\n')).toEqual(
      [1, 2].map((a) => ({ number: a, value: { a } })),
    );
  });

  it('numbers the items of an array by line, and spoils only the bad ones', async () => {
    expect(await read('[\n {"a": 1},\n {"a": oops},\n 7,\n {\n "a": 2\n },\n {"a": "cu')).toEqual([
      { number: 2, value: { a: 1 } },
      { number: 3, fault: CUT },
      { number: 4, value: 7 },
      { number: 5, value: { a: 2 } },
      { number: 8, fault: CUT },
    ]);
    expect((await read('[{"a": 1},\n'))[1]).toEqual({ number: 2, fault: 'the array is cut off' });
  });

  it('gives all the whole lines of a cut-off gzip file, and the number of the next', async () => {
    const values = Array.from({ length: 40_000 }, (_, n) => ({ n }));
    const zipped = gzipSync(ndjson(values), { level: 0 });
    const found = await read(zipped.subarray(0, zipped.indexOf('{"n":30000}') + 3));
    expect(found.slice(-2)).toEqual([
      { number: 30_000, value: { n: 29_999 } },
      { number: 30_001, fault: expect.stringMatching(/^the compressed data is cut off/) },
    ]);
    expect(found).toHaveLength(30_001);
  });

  it('reports a gzip file that is damaged midway', async () => {
    const found = await read(
      Buffer.concat([gzipSync('1\n'), gzipSync('2\n').fill(255, 10), Buffer.alloc(200_000, 1)]),
    );
    expect(found.at(-1)).toMatchObject({ fault: expect.stringContaining('damaged') });
  });

  it('reads zstd, as Codex keeps its older rollouts', async () => {
    // One frame with one raw block.
    const frame = Buffer.concat([
      Buffer.from('28b52ffd2008410000', 'hex'),
      Buffer.from('{"a":1}\n'),
    ]);
    expect(await read(frame)).toEqual([{ number: 1, value: { a: 1 } }]);
    expect(await read(frame.subarray(0, -2))).toMatchObject([
      { fault: expect.stringContaining('cut off') },
    ]);
  });
});

describe('readLines', () => {
  it('skips a line over its limit', async () => {
    const file = save('a', `1\n"${'x'.repeat(200_000)}"\n3`);
    expect(await all(readLines(readText(file), 100))).toEqual([
      { number: 1, text: '1' },
      { number: 2, fault: 'over 100 characters long' },
      { number: 3, text: '3' },
    ]);
  });

  it('takes a CRLF that two reads divide for one line end', async () => {
    const lines = await all(readLines(readText(save('a', `${'x'.repeat(128 * 1024 - 1)}\r\ny`))));
    expect(lines[1]).toEqual({ number: 2, text: 'y' });
  });
});
