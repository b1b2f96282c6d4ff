import type { Text } from './text.js';

export interface Fault {
  number: number;
  fault: string;
}

export type TextLine = { number: number; text: string } | Fault;

/** Room for a line with several images, while a file without line ends cannot exhaust memory. */
export const MAX_CHARACTERS = 64 * 1024 * 1024;

export async function* readLines(text: Text, limit = MAX_CHARACTERS): AsyncGenerator<TextLine> {
  let number = 1;
  let line = '';
  let length = 0;
  const finish = (): TextLine =>
    length > limit
      ? { number, fault: `over ${limit} characters long` }
      : // Files that were joined each bring their own byte-order mark.
        { number, text: line.startsWith('\uFEFF') ? line.slice(1) : line };

  for await (const piece of text) {
    if (typeof piece !== 'string') {
      yield { number, ...piece };
      return;
    }
    for (const [index, part] of piece.split('\n').entries()) {
      if (index > 0) {
        yield finish();
        [number, line, length] = [number + 1, '', 0];
      }
      length += part.length;
      line = length > limit ? '' : line + part;
    }
  }
  if (length > 0) yield finish();
}
