import {
  code,
  codeAt,
  FIRST_HASH,
  isDigit,
  isQuote,
  isWordPart,
  Kind,
  kindOf,
  mix,
} from './characters.js';
import { isKeyword, isSqlKeyword } from './keywords.js';

/** A text as words and punctuation marks, without what formatters change. */
export interface Tokens {
  readonly text: string;
  readonly count: number;
  /** A 32-bit hash of each token, the same for each of its spellings. */
  readonly ids: Int32Array;
  /** Each token's offset in the text. */
  readonly starts: Int32Array;
  /** Each token's length in characters. */
  readonly sizes: Int32Array;
  /** 1 where a token is a number, or a word other than a keyword. */
  readonly isName: Uint8Array;
  /** 1 where a token is the first of its line, and at `count`. */
  readonly startsLine: Uint8Array;
}

const BACKSLASH = code('\\');
const BAR = code('|');
const BRACE = code('{');
const DASH = code('-');
const DOT = code('.');
const E = code('e');
const HASH = code('#');
const PLUS = code('+');
const ZERO = code('0');
const LOWER_CASE = 0x20;

const BEFORE_UNION = new Set(Array.from('=:<[(', code));
const STRING_PREFIX = /^[bfrtu]{1,2}$/i;

/** The token that was read last. One object serves a whole text, which may have a million. */
interface Token {
  id: number;
  end: number;
}

export function tokenize(text: string): Tokens {
  const ids = new Int32Array(text.length);
  const starts = new Int32Array(text.length);
  const sizes = new Int32Array(text.length);
  const isName = new Uint8Array(text.length);
  const startsLine = new Uint8Array(text.length + 1);
  const count = scan({ text, count: 0, ids, starts, sizes, isName, startsLine });
  startsLine[0] = startsLine[count] = 1;
  return { text, count, ids, starts, sizes, isName, startsLine };
}

function scan({ text, ids, starts, sizes, isName, startsLine }: Tokens): number {
  const token: Token = { id: 0, end: 0 };
  let count = 0;
  /** The last character that was not whitespace. */
  let previous = 0;
  for (let at = 0; at < text.length; at = token.end) {
    const first = text.charCodeAt(at);
    const kind = kindOf(first);
    token.id = first;
    token.end = at + 1;
    if (kind >= Kind.Space) {
      if (kind === Kind.LineEnd) startsLine[count] = 1;
      else if (kind === Kind.Optional) previous = first;
      continue;
    }
    let counts = true;
    let named = true;
    if (kind === Kind.Letter) {
      counts = readWord(text, at, previous, token);
      named = !isKeyword(token.id);
    } else if (kind === Kind.Digit || (first === DOT && beginsFraction(text, at))) {
      readNumber(text, at, token);
    } else if (kind === Kind.Glyph) {
      if ((first & 0xfc00) === 0xd800) readSurrogatePair(text, at, token);
    } else {
      counts = readMark(text, at, previous, token);
      named = false;
    }
    previous = text.charCodeAt(token.end - 1);
    if (!counts) continue;
    ids[count] = token.id;
    starts[count] = at;
    sizes[count] = token.end - at;
    isName[count++] = named ? 1 : 0;
  }
  return count;
}

/** Case is ignored in a colour, an escape, SQL and a string's prefix. False for the prefix `u`. */
function readWord(text: string, start: number, previous: number, token: Token): boolean {
  let id = FIRST_HASH;
  let folded = FIRST_HASH;
  let end = start;
  let next = text.charCodeAt(end);
  do {
    id = mix(id, next);
    folded = mix(folded, next | LOWER_CASE);
    next = codeAt(text, ++end);
  } while (isWordPart(next));
  const isPrefix =
    isQuote(next) &&
    end - start <= 2 &&
    !isQuote(codeAt(text, start - 1)) &&
    STRING_PREFIX.test(text.slice(start, end));
  const hasNoCase = isPrefix || previous === HASH || previous === BACKSLASH || isSqlKeyword(id);
  token.id = hasNoCase ? folded : id;
  token.end = end;
  return !isPrefix || text.slice(start, end).toLowerCase() !== 'u';
}

function beginsFraction(text: string, dot: number): boolean {
  const previous = codeAt(text, dot - 1);
  return isDigit(codeAt(text, dot + 1)) && previous !== DOT && !isWordPart(previous);
}

/** `.5`, `0.50` and `0.5` are one number, as are `5.` and `5.0`, and `1E+5` and `1e5`. */
function readNumber(text: string, start: number, token: Token): void {
  let at = start;
  let id = text.charCodeAt(at) === DOT ? mix(FIRST_HASH, ZERO) : FIRST_HASH;
  while (isDigit(codeAt(text, at))) id = mix(id, text.charCodeAt(at++));
  if (codeAt(text, at) === DOT && codeAt(text, at + 1) !== DOT) {
    let whole = mix(id, DOT);
    for (let digit = codeAt(text, ++at); isDigit(digit); digit = codeAt(text, ++at)) {
      whole = mix(whole, digit);
      if (digit !== ZERO) id = whole;
    }
  }
  for (let next = codeAt(text, at); isWordPart(next); next = codeAt(text, ++at)) {
    id = mix(id, next | LOWER_CASE);
    const isExponent = (next | LOWER_CASE) === E && isDigit(codeAt(text, at - 1));
    if (isExponent && codeAt(text, at + 1) === PLUS && isDigit(codeAt(text, at + 2))) at++;
  }
  token.id = id;
  token.end = at;
}

function readSurrogatePair(text: string, start: number, token: Token): void {
  token.id = text.codePointAt(start)!;
  if (token.id > 0xffff) token.end++;
}

/** False for a mark that only a formatter would have put there. */
function readMark(text: string, start: number, previous: number, token: Token): boolean {
  const mark = token.id;
  if (mark === BACKSLASH) {
    const next = codeAt(text, start + 1);
    return !isQuote(next) && kindOf(next) !== Kind.LineEnd;
  }
  if (mark === BAR) return !BEFORE_UNION.has(previous);
  if (mark === BRACE && isQuote(codeAt(text, start + 1))) {
    // The space that JSX keeps at the end of a line.
    if (!text.startsWith('{" "}', start) && !text.startsWith("{' '}", start)) return true;
    token.end = start + 5;
    return false;
  }
  if (mark === DASH && codeAt(text, start + 1) === DASH && codeAt(text, start + 2) === DASH) {
    // A rule, which a table stretches to its column.
    while (codeAt(text, token.end) === DASH) token.end++;
  }
  return true;
}

/** Where the line that holds `at` ends. */
export function endOfLine({ startsLine }: Tokens, at: number): number {
  while (!startsLine[++at]);
  return at;
}

export function hashRange({ ids }: Tokens, start: number, end: number): number {
  let hash = FIRST_HASH;
  for (let at = start; at < end; at++) hash = mix(hash, ids[at]!);
  return hash;
}

export function hasName({ isName }: Tokens, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (isName[at]) return true;
  return false;
}

/** In characters. */
export function sizeOf({ sizes }: Tokens, start: number, end: number): number {
  let size = 0;
  for (let at = start; at < end; at++) size += sizes[at]!;
  return size;
}
