/** What a UTF-16 code unit is to the tokenizer. */
export const Kind = {
  Unknown: 0,
  Letter: 1,
  Digit: 2,
  /** A word by itself, in a script that has no spaces. */
  Glyph: 3,
  Mark: 4,
  Space: 5,
  LineEnd: 6,
  /** Punctuation that formatters add, remove and exchange. */
  Optional: 7,
} as const;

const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;

function classify(character: string): number {
  if (/[\n\r]/.test(character)) return Kind.LineEnd;
  if (/\s/.test(character)) return Kind.Space;
  if (/[;,()'"]/.test(character)) return Kind.Optional;
  if (/\d/.test(character)) return Kind.Digit;
  if (/[\w$]/.test(character)) return Kind.Letter;
  if (character < '\x80') return Kind.Mark;
  if (UNSPACED.test(character) || /[\uD800-\uDBFF]/.test(character)) return Kind.Glyph;
  return /[\p{L}\p{N}\p{M}]/u.test(character) ? Kind.Letter : Kind.Mark;
}

/** Filled as characters are met: all of it would take longer than most files do. */
const KINDS = new Uint8Array(0x10000);

export function kindOf(unit: number): number {
  return KINDS[unit] || (KINDS[unit] = classify(String.fromCharCode(unit)));
}

export const code = (character: string): number => character.charCodeAt(0);

/** Outside the text it is a space. */
export function codeAt(text: string, at: number): number {
  return at >= 0 && at < text.length ? text.charCodeAt(at) : 0x20;
}

export const isWordPart = (unit: number): boolean => kindOf(unit) <= Kind.Digit;
export const isDigit = (unit: number): boolean => unit >= 0x30 && unit <= 0x39;
export const isQuote = (unit: number): boolean => unit === 0x22 || unit === 0x27;

export const FIRST_HASH = 0x811c9dc5 | 0;

/** One step of FNV-1a. */
export const mix = (hash: number, unit: number): number => Math.imul(hash ^ unit, 0x01000193);

export function hashOf(word: string): number {
  let hash = FIRST_HASH;
  for (let at = 0; at < word.length; at++) hash = mix(hash, word.charCodeAt(at));
  return hash;
}
