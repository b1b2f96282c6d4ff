import { isUtf8 } from 'node:buffer';
import { keyOf } from '../episodes/episode.js';
import { describeError, InputError } from '../errors/errors.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { decodeText, NOT_UNICODE } from '../text/decode.js';
import { parseJson } from '../text/json.js';
import { asId, isObject } from './conform.js';
import { parseEvent } from './input.js';
import { liftTokens } from './lifting.js';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;
export const MAX_EVENTS_PER_BODY = 100_000;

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

export class TooManyEvents extends InputError {}

/**
 * Reads one JSON event, an array, or NDJSON. A bad event costs its neighbours nothing.
 * `check` may refuse a well-formed event by throwing an `InputError`.
 */
export function parseBody(
  body: Buffer,
  check: (event: PackedEvent) => void,
): { events: PackedEvent[]; rejected: Rejection[] } {
  const events: PackedEvent[] = [];
  const rejected: Rejection[] = [];
  const types = new Map<string, string>();
  const { items, isDamaged } = readLifted(body) ?? readPlainly(body);
  items.forEach((item, index) => {
    try {
      if (item instanceof InputError) throw item;
      if (isDamaged && hasStrayBytes(item)) throw new InputError(NOT_UNICODE);
      const event = parseEvent(item);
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
}

function readPlainly(body: Buffer): Items {
  const text = decodeText(body);
  return { items: split(text), isDamaged: !text.isWellFormed() };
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
  body.split(body.includes('\n') ? '\n' : '\r').forEach((line, index) => {
    // Trimming also takes a carriage return, and the byte-order mark of a concatenated file.
    const text = line.trim();
    if (text === '') return;
    if (isOpen) parts.at(-1)!.text += `\n${text}`;
    else parts.push({ text, line: index + 1 });
    isOpen = indented && !line.startsWith('}');
  });
  return parts;
}

function bounded<T>(items: T[]): T[] {
  if (items.length <= MAX_EVENTS_PER_BODY) return items;
  throw new TooManyEvents(`a request takes at most ${MAX_EVENTS_PER_BODY} events`);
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
    for (const entry of Object.entries(value)) pending.push(...(entry as unknown[]));
  }
  return false;
}
