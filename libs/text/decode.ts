import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { decodeStrayBytes } from './stray-bytes.js';

/** What a line is refused with when `isWellFormed()` is false for it. */
export const NOT_UNICODE = 'not UTF-8 or UTF-16 text; save it as UTF-8';

const NEWLINE = 0x0a;
const LONGEST_HELD_LINE = 64 * 1024;

/**
 * Reads UTF-8 or UTF-16, with or without a byte-order mark, and never throws. A line that is not
 * UTF-8 is read as Windows-1252 if it looks like that. Otherwise each of its stray bytes becomes a
 * lone surrogate, so that a reader can refuse that line alone: see `NOT_UNICODE`.
 */
export function decodeText(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return utf16DecoderFor(buffer)?.decode(buffer) ?? withoutMark(decodeUtf8(buffer));
}

/** As `decodeText`, in pieces of any length. */
export async function* decodeStream(chunks: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  let held = Buffer.alloc(0);
  let utf16: TextDecoder | undefined;
  let begun = false;
  for await (const chunk of chunks) {
    held = Buffer.concat([held, chunk]);
    if (!begun && held.length < 2) continue;
    if (!begun) utf16 = utf16DecoderFor(held);
    const end = utf16 ? held.length : endOfWholeText(held);
    if (end === 0) continue;
    const bytes = held.subarray(0, end);
    yield utf16?.decode(bytes, { stream: true }) ?? (begun ? decodeUtf8(bytes) : decodeText(bytes));
    held = held.subarray(end);
    begun = true;
  }
  const rest = utf16?.decode() ?? (begun ? decodeUtf8(held) : decodeText(held));
  if (rest !== '') yield rest;
}

/** JSON, YAML and Markdown begin with ASCII, so UTF-16 shows even without a byte-order mark. */
function utf16DecoderFor([first, second]: Buffer): TextDecoder | undefined {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) {
    return new TextDecoder('utf-16le');
  }
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) {
    return new TextDecoder('utf-16be');
  }
  return undefined;
}

/** After the last line end or, in a line too long to hold, before its last character. */
function endOfWholeText(bytes: Buffer): number {
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  if (bytes.length - end <= LONGEST_HELD_LINE) return end;
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && (bytes[start]! & 0xc0) === 0x80) start--;
  return start;
}

function decodeUtf8(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  // It is halved at line ends, so that sound lines are decoded many at once.
  const middle = bytes.length >> 1;
  const cut =
    bytes.subarray(0, -1).indexOf(NEWLINE, middle) + 1 ||
    bytes.subarray(0, middle).lastIndexOf(NEWLINE) + 1;
  if (cut === 0) return decodeStrayBytes(bytes);
  return [bytes.subarray(0, cut), bytes.subarray(cut)].map(decodeUtf8).join('');
}

function withoutMark(text: string): string {
  return text.startsWith('\uFEFF') ? text.slice(1) : text;
}
