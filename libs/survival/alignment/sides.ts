import type { Tokens } from '../tokens.js';

export const NONE = -1;

/** In tokens. A longer line is minified or a paragraph, and its ends say little. */
export const LONGEST_LINE = 40;

/** One of two texts that are being aligned. */
export interface Side extends Tokens {
  /** For each token, the index of the same token in the other text, or NONE. */
  readonly partners: Int32Array;
  /** What `gapsOf` found, until the next pairing. */
  gaps: Span[] | null;
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

export const lengthOf = ({ start, end }: Span): number => end - start;

export function unpaired(tokens: Tokens): Side {
  const { text, count, ids, starts, sizes, isName, startsLine } = tokens;
  const partners = new Int32Array(count).fill(NONE);
  // Spelt out, since a spread gives objects of changing shapes, which slows each loop over them.
  return { text, count, ids, starts, sizes, isName, startsLine, partners, gaps: null };
}

export function pair(a: Side, b: Side, i: number, j: number, length: number): void {
  if (length > 0) a.gaps = b.gaps = null;
  for (let step = 0; step < length; step++) {
    a.partners[i + step] = j + step;
    b.partners[j + step] = i + step;
  }
}

function canPair(a: Side, b: Side, i: number, j: number): boolean {
  return a.ids[i] === b.ids[j] && a.partners[i] === NONE && b.partners[j] === NONE;
}

/** How many tokens can pair from `i` and `j` on. */
export function runAfter(a: Side, b: Side, i: number, j: number, limit = a.count): number {
  const most = Math.min(limit, a.count - i, b.count - j);
  let length = 0;
  while (length < most && canPair(a, b, i + length, j + length)) length++;
  return length;
}

/** How many tokens can pair just before `i` and `j`. */
export function runBefore(a: Side, b: Side, i: number, j: number): number {
  const most = Math.min(i, j);
  let length = 0;
  while (length < most && canPair(a, b, i - length - 1, j - length - 1)) length++;
  return length;
}

/** The stretches of unpaired tokens that are at least `shortest` long. */
export function gapsOf(side: Side, shortest = 1): readonly Span[] {
  side.gaps ??= findGaps(side.partners);
  return shortest > 1 ? side.gaps.filter((gap) => lengthOf(gap) >= shortest) : side.gaps;
}

function findGaps(partners: Int32Array): Span[] {
  const gaps: Span[] = [];
  for (let start = partners.indexOf(NONE); start !== -1;) {
    const end = endOfGap(partners, start);
    gaps.push({ start, end });
    start = partners.indexOf(NONE, end);
  }
  return gaps;
}

export function endOfGap(partners: Int32Array, at: number): number {
  while (at < partners.length && partners[at] === NONE) at++;
  return at;
}

export function startOfGap(partners: Int32Array, at: number): number {
  while (at > 0 && partners[at - 1] === NONE) at--;
  return at;
}

/**
 * Where a gap of `a` lies in `b`: `start` going by the token before it, and `end` by the token
 * after it. The two are unrelated where text has moved.
 */
export function counterpart(a: Side, b: Side, { start, end }: Span): Span {
  return {
    start: start === 0 ? 0 : a.partners[start - 1]! + 1,
    end: end === a.count ? b.count : a.partners[end]!,
  };
}
