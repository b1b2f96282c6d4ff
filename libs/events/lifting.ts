import { randomUUID } from 'node:crypto';
import {
  LARGEST_PACKED,
  LEAST_PACKED,
  PackedTokens,
  writeToken,
} from '../records/packed-tokens.js';
import { isObject } from './conform.js';

const FIELDS = ['prompt_tokens', 'prompt_suffix_tokens', 'completion_tokens'];

/** In valid JSON these bytes end a member's name: within a string the quote would be escaped. */
const NAME_END = Buffer.from('_tokens":');
/** No sender can guess it. */
const MARK = randomUUID().slice(0, 8);

const SPACE = 0x20;
const COMMA = 0x2c;
const ZERO = 0x30;
const OPEN = 0x5b;
const CLOSE = 0x5d;

export interface Lifted {
  /** The body, with a mark in the place of each array that was taken out. */
  rest: Buffer;
  /** Puts the arrays into the events that were parsed from `rest`. False if one belongs elsewhere. */
  restore(items: unknown[]): boolean;
}

/**
 * Turns a body's long arrays of tokens straight from digits into Avro, which is several times
 * cheaper than making numbers of them. Whatever is not plainly such an array stays as it is.
 */
export function liftTokens(body: Buffer): Lifted | null {
  const pieces: Buffer[] = [];
  const arrays = new Map<unknown, PackedTokens>();
  let [room, copied] = [undefined as Buffer | undefined, 0];
  for (let at = body.indexOf(NAME_END); at !== -1; at = body.indexOf(NAME_END, at)) {
    at += NAME_END.length;
    if (body[at] === SPACE) at++;
    if (body[at] !== OPEN) continue;
    // A token takes fewer bytes than its digits and its comma, so this is room for all the rest.
    room ??= Buffer.allocUnsafe(body.length - at + 3);
    const array = pack(body, at + 1, room);
    if (!array || array.tokens.length < LEAST_PACKED) continue;
    const mark = `${MARK}${arrays.size}`;
    arrays.set(mark, array.tokens);
    pieces.push(body.subarray(copied, at), Buffer.from(`"${mark}"`));
    room = room.subarray(array.tokens.bytes.length);
    at = copied = array.end;
  }
  if (arrays.size === 0) return null;
  return {
    rest: Buffer.concat([...pieces, body.subarray(copied)]),
    restore(items) {
      let restored = 0;
      for (const item of items.filter(isObject)) {
        for (const field of FIELDS) {
          const tokens = arrays.get(item[field]);
          if (!tokens) continue;
          item[field] = tokens;
          restored++;
        }
      }
      return restored === arrays.size;
    },
  };
}

/** Reads `1,2,3]` or `1, 2, 3]`. */
function pack(
  body: Buffer,
  start: number,
  room: Buffer,
): { tokens: PackedTokens; end: number } | null {
  let at = start | 0;
  let size = 0;
  for (let count = 1; at < body.length; count++) {
    let token = body[at++]! - ZERO;
    if (token >>> 0 > 9) return null;
    let next = body[at++]! | 0;
    // JSON allows no digit after a leading zero.
    while (token > 0 && token <= LARGEST_PACKED && (next - ZERO) >>> 0 <= 9) {
      token = token * 10 + next - ZERO;
      next = body[at++]! | 0;
    }
    if (token > LARGEST_PACKED) return null;
    size = writeToken(room, size, token);
    if (next === CLOSE) return { tokens: new PackedTokens(count, room.subarray(0, size)), end: at };
    if (next !== COMMA) return null;
    if (body[at] === SPACE) at++;
  }
  return null;
}
