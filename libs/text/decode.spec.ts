import { Readable } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import { decodeStream, decodeText } from './decode.js';

const TEXT = '{"text":"naïve “日本語” 🙂"}\r\n\n{"n":2}';
const utf16 = (text: string): Buffer => Buffer.from(text, 'utf16le');
const bytes = (text: string): Buffer => Buffer.from(text, 'latin1');

async function streamed(whole: Buffer, size: number): Promise<string[]> {
  const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, index) =>
    whole.subarray(index * size, (index + 1) * size),
  );
  const pieces: string[] = [];
  for await (const piece of decodeStream(Readable.from(chunks))) pieces.push(piece);
  return pieces;
}

describe('decoding text', () => {
  it.each([
    ['UTF-8', Buffer.from(TEXT), TEXT],
    ['UTF-8 with a mark', Buffer.from(`\uFEFF${TEXT}`), TEXT],
    ['UTF-16 LE', utf16(TEXT), TEXT],
    ['UTF-16 LE with a mark', utf16(`\uFEFF${TEXT}`), TEXT],
    ['UTF-16 BE', utf16(TEXT).swap16(), TEXT],
    ['UTF-16 BE with a mark', utf16(`\uFEFF${TEXT}`).swap16(), TEXT],
    ['Windows-1252', bytes('\x93Gr\xf6\xdfe\x94 \x80 5\n\x9f'), '“Größe” € 5\nŸ'],
    ['a Windows-1252 line among UTF-8', bytes('caf\xc3\xa9\ncaf\xe9\n'), 'café\ncafé\n'],
    ['nothing', bytes(''), ''],
    ['one byte', bytes('a'), 'a'],
  ])('reads %s, however it is cut into chunks', async (_, whole, text) => {
    expect(decodeText(whole)).toBe(text);
    for (const size of [1, 2, 3, 7, 100]) expect((await streamed(whole, size)).join('')).toBe(text);
  });

  it.each([
    ['Windows-1251', '\xef\xf0\xe8\xe2\xe5\xf2'],
    ['Shift JIS', '\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd'],
    ['damaged UTF-8', 'caf\xc3\xa9 \xff'],
  ])('marks a line of %s, and no other', (_, line) => {
    const lines = decodeText(bytes(`caf\xc3\xa9\n${line}\nend`)).split('\n');
    expect(lines.map((each) => each.isWellFormed())).toEqual([true, false, true]);
    expect(lines[0]).toBe('café');
  });

  it('does not hold a long line back, nor cut one of its characters', async () => {
    const line = '🙂日'.repeat(50_000);
    const pieces = await streamed(Buffer.from(line), 10_001);
    expect(pieces.length).toBeGreaterThan(3);
    expect(pieces.join('') === line).toBe(true);
  });
});
