// `JSON.parse` has no limits, and 16 MiB of `[{},{},…]` become 350 MB of objects. So a caller's text
// is measured before it is parsed.
import { requireHeap } from './heap.js';
import { inDigits, LIMITS, PastLimit } from './limits.js';

const [NEWLINE, RETURN, QUOTE, COMMA, BACKSLASH] = [0x0a, 0x0d, 0x22, 0x2c, 0x5c];
/** With this bit set, a square bracket is a curly one. */
const CURLY = 0x20;
const [OPEN, CLOSE] = [0x7b, 0x7d];

/** Generous figures for the heap that parsing takes, with the copies that a route then makes. */
const HEAP_BYTES = { character: 3, node: 150, comma: 32 };

export const TOO_DEEP = `is nested too deeply: the limit is ${inDigits(LIMITS.nesting)} levels`;

export interface JsonSize {
  depth: number;
  /** Objects, arrays and strings, among which are the names of members. */
  nodes: number;
  commas: number;
}

/** Exact for JSON. Of other text it counts at least what any one line of it could be parsed into. */
export function measureJson(text: string): JsonSize {
  let [depth, deepest, nodes, commas] = [0, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === COMMA) commas++;
    else if (code === QUOTE) {
      nodes++;
      at = endOfString(text, at + 1);
    } else if ((code | CURLY) === OPEN) {
      nodes++;
      if (++depth > deepest) deepest = depth;
    } else if ((code | CURLY) === CLOSE && depth > 0) depth--;
  }
  return { depth: deepest, nodes, commas };
}

/** No string holds a line end, so a lost quotation mark cannot hide the lines after it. */
function endOfString(text: string, start: number): number {
  let isEscaped = false;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === NEWLINE || code === RETURN || (code === QUOTE && !isEscaped)) return at;
    isEscaped = code === BACKSLASH && !isEscaped;
  }
  return text.length;
}

/** Throws unless this many objects and strings may be made, beside `otherBytes` of the heap. */
export function admitNodes(nodes: number, otherBytes: number): void {
  if (nodes > LIMITS.nodesPerBody) {
    const limit = inDigits(LIMITS.nodesPerBody);
    throw new PastLimit(`the body is past the limit of ${limit} objects, arrays and strings`);
  }
  requireHeap(nodes * HEAP_BYTES.node + otherBytes);
}

/** Throws if the text would take too much memory to parse. Its depth is left to the caller. */
export function admitJson(text: string): JsonSize {
  const size = measureJson(text);
  admitNodes(size.nodes, text.length * HEAP_BYTES.character + size.commas * HEAP_BYTES.comma);
  return size;
}

/** Throws unless the text is within every limit of a JSON document. */
export function checkJson(text: string): void {
  if (admitJson(text).depth > LIMITS.nesting) throw new PastLimit(`the JSON ${TOO_DEEP}`);
}

const MODEST_VALUES = 100_000;

/** Whether any heap can parse it. For a stage, which can refuse nothing and must always answer alike. */
export function isModest(text: string): boolean {
  const { depth, nodes, commas } = measureJson(text);
  return depth <= LIMITS.nesting && nodes + commas <= MODEST_VALUES;
}

/** Of a value that is already parsed. It goes a level at a time, so it needs no stack. */
export function isTooDeep(value: unknown): boolean {
  const isContainer = (each: unknown): each is object => typeof each === 'object' && each !== null;
  let level = [value].filter(isContainer);
  for (let depth = 1; level.length > 0; depth++) {
    if (depth > LIMITS.nesting) return true;
    level = level.flatMap((container) =>
      ArrayBuffer.isView(container) ? [] : Object.values(container).filter(isContainer),
    );
  }
  return false;
}
