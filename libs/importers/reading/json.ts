import { NOT_UNICODE } from '../../text/decode.js';
import { parseJson } from '../../text/json.js';
import type { ReportLine } from '../problem.js';
import { readLines, type Fault, type TextLine } from './lines.js';
import { JsonSplitter } from './splitter.js';
import type { Text } from './text.js';

/** A value, with the line on which it begins. */
export interface JsonValue {
  number: number;
  value: unknown;
}

/** An array, or an object whose second line goes on with it. */
const DOCUMENT = /^\s*(\[\s*[[\]{]|\{\s*\n|\{.*[^\s}] *\n\s*")/;
const HEAD_CHARACTERS = 4096;

/** Streams the values of NDJSON, or the items of JSON documents in any layout. */
export async function* readJson(text: Text): AsyncGenerator<JsonValue | Fault> {
  const [head, whole] = await peek(text);
  for await (const item of DOCUMENT.test(head) ? readItems(whole) : readLines(whole)) {
    if ('fault' in item) yield item;
    else if (item.text.trim() !== '') yield* parseLine(item);
  }
}

/** As `readJson`, with the faults reported and left out. */
export async function* readValues(text: Text, report: ReportLine): AsyncGenerator<JsonValue> {
  for await (const json of readJson(text)) {
    if ('fault' in json) report(json.number, json.fault);
    else yield json;
  }
}

async function* readItems(text: Text): AsyncGenerator<TextLine> {
  const splitter = new JsonSplitter();
  for await (const piece of text) {
    if (typeof piece !== 'string') {
      yield { number: splitter.line, ...piece };
      return;
    }
    yield* splitter.push(piece);
  }
  yield* splitter.end();
}

function parseLine({ number, text }: { number: number; text: string }): (JsonValue | Fault)[] {
  if (!text.isWellFormed()) return [{ number, fault: NOT_UNICODE }];
  try {
    return [parseJson(text.trim())].flat().map((value) => ({ number, value }));
  } catch {
    // The parser's own message would quote the file, which may be private.
    const last = number + text.trimEnd().split('\n').length - 1;
    const fault = `not valid JSON, or cut off${last > number ? `: left out up to line ${last}` : ''}`;
    return joinedObjects(number, text) ?? [{ number, fault }];
  }
}

/** Joining files that lack a last line end leaves two objects on one line. */
function joinedObjects(number: number, text: string): JsonValue[] | undefined {
  if (!text.trimStart().startsWith('{')) return undefined;
  const splitter = new JsonSplitter();
  try {
    return [...splitter.push(text), ...splitter.end()].map((item) => ({
      number,
      value: parseJson('text' in item ? item.text : ''),
    }));
  } catch {
    return undefined;
  }
}

/** The start of a text, and the text whole. */
async function peek(text: Text): Promise<[string, Text]> {
  const rest = text[Symbol.asyncIterator]();
  const taken: (string | { fault: string })[] = [];
  let head = '';
  while (head.length < HEAD_CHARACTERS) {
    const next = await rest.next();
    if (next.done) break;
    taken.push(next.value);
    if (typeof next.value === 'string') head = (head + next.value).trimStart();
  }
  async function* whole(): Text {
    try {
      yield* taken;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return [head.slice(0, HEAD_CHARACTERS), whole()];
}
