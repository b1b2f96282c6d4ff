import { isUtf8 } from 'node:buffer';
import { keyOf } from '../episodes/episode.js';
import { describeError, InputError } from '../errors/errors.js';
import { checkEventLimits } from '../limits/events.js';
import { requireHeap } from '../limits/heap.js';
import { admitJson, isTooDeep, TOO_DEEP } from '../limits/json.js';
import { inDigits, LIMITS, PastLimit } from '../limits/limits.js';
import { decodeBody } from '../limits/text.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { NOT_UNICODE } from '../text/decode.js';
import { parseJson } from '../text/json.js';
import { asId, isObject } from './conform.js';
import { parseEvent } from './input.js';
import { liftTokens } from './lifting.js';

/** What an event or its refusal takes beyond its JSON, with every default filled in. */
const HEAP_BYTES_PER_EVENT = 1000;

export interface Rejection {
  index: number;
  id: string | null;
  error: string;
}

/** The answer to `POST /v1/events`. */
export interface Receipt {
  accepted: number;
  rejected: Rejection[];
}

/**
 * Reads one JSON event, an array, or NDJSON. A bad event costs its neighbours nothing.
 * `check` may refuse a well-formed event by throwing an `InputError`. Throws `PastLimit` or
 * `Overloaded` for a body that is too much as a whole.
 */
export function parseBody(
  body: Buffer,
  check: (event: PackedEvent) => void,
): { events: PackedEvent[]; rejected: Rejection[] } {
  const events: PackedEvent[] = [];
  const rejected: Rejection[] = [];
  const types = new Map<string, string>();
  const { items, isDamaged, isDeep } = readLifted(body) ?? readPlainly(body);
  items.forEach((item, index) => {
    try {
      if (item instanceof InputError) throw item;
      if (isDamaged && hasStrayBytes(item)) throw new InputError(NOT_UNICODE);
      if (isDeep) checkNesting(item);
      const event = parseEvent(item);
      checkEventLimits(event, body.length);
      check(event);
      // It would pass for a copy, and be dropped without a word.
      const key = keyOf(event.conversation_id, event.id);
      const taken = types.get(key) ?? event.type;
      if (taken !== event.type) throw new InputError(`id: is that of this request's ${taken}`);
      types.set(key, taken);
      events.push(event);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      rejected.push({ index, id: isObject(item) ? asId(item.id) : null, error: error.message });
    }
  });
  return { events, rejected };
}

interface Items {
  items: unknown[];
  isDamaged: boolean;
  /** Whether some item may be nested too deeply. */
  isDeep: boolean;
}

function readPlainly(body: Buffer): Items {
  const text = decodeBody(body);
  const isDeep = admitJson(text).depth > LIMITS.nesting;
  return { items: split(text), isDamaged: !text.isWellFormed(), isDeep };
}

/** Null for a body with any fault, so that each message is about the text that was sent. */
function readLifted(body: Buffer): Items | null {
  const lifted = liftTokens(body);
  if (!lifted || !isUtf8(body)) return null;
  const read = readPlainly(lifted.rest);
  const isClean = !read.isDamaged && !read.items.some((item) => item instanceof InputError);
  return isClean && lifted.restore(read.items) ? read : null;
}

/** The body's items, with an `InputError` in the place of each that is not JSON. */
function split(body: string): unknown[] {
  const text = body.trim();
  if (text === '') return [new InputError('the body is empty; send an event, an array or NDJSON')];
  const whole = parsePart(text);
  if (Array.isArray(whole)) return bounded(whole);
  // An array is one document, so its lines are not events.
  if (!(whole instanceof InputError) || text.startsWith('[')) return [whole];
  const parts = bounded(partsOf(body, /^\{\s*[\r\n]/.test(text)));
  return parts.map(({ text, line }, index) => {
    const mayBeCut = index === parts.length - 1 && index > 0;
    return parsePart(text, ` on line ${line}${mayBeCut ? ', the last, which may be cut off' : ''}`);
  });
}

/** The lines that are not blank or, as `jq` prints them, indented objects one after another. */
function partsOf(body: string, indented: boolean): { text: string; line: number }[] {
  const parts: { text: string; line: number }[] = [];
  let isOpen = false;
  const lineEnd = body.includes('\n') ? '\n' : '\r';
  // It stops once there are too many, and never holds the blank lines.
  for (let start = 0, number = 1; parts.length <= LIMITS.eventsPerBody; number++) {
    if (start >= body.length) break;
    const line = body.slice(start, (start = body.indexOf(lineEnd, start) + 1 || body.length));
    // Trimming also takes a carriage return, and the byte-order mark of a concatenated file.
    const text = line.trim();
    if (text === '') continue;
    if (isOpen) parts.at(-1)!.text += `\n${text}`;
    else parts.push({ text, line: number });
    isOpen = indented && !line.startsWith('}');
  }
  return parts;
}

function bounded<T>(items: T[]): T[] {
  if (items.length > LIMITS.eventsPerBody) {
    throw new PastLimit(`the body is past the limit of ${inDigits(LIMITS.eventsPerBody)} events`);
  }
  requireHeap(items.length * HEAP_BYTES_PER_EVENT);
  return items;
}

function checkNesting(item: unknown): void {
  if (!isObject(item)) return;
  const field = Object.keys(item).find((key) => isTooDeep([item[key]]));
  if (field !== undefined) throw new InputError(`${field.slice(0, 64)}: ${TOO_DEEP}`);
}

function parsePart(text: string, where = ''): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    const hint =
      /\}\s*\{/.test(text) && !text.includes('\n')
        ? '. NDJSON needs its line ends: give curl --data-binary'
        : '';
    return new InputError(`not valid JSON${where}: ${describeError(error)}${hint}`.toWellFormed());
  }
}

/** `decodeText` leaves a lone surrogate for each byte that it could not read. */
function hasStrayBytes(item: unknown): boolean {
  const pending = [item];
  for (const value of pending) {
    if (typeof value === 'string' && !value.isWellFormed()) return true;
    if (typeof value !== 'object' || value === null) continue;
    if (!Array.isArray(value) && Object.keys(value).some((key) => !key.isWellFormed())) return true;
    for (const member of Object.values(value)) if (typeof member !== 'number') pending.push(member);
  }
  return false;
}
