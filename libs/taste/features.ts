import { fnv1a } from '../follow-ups/features.js';

/** What the model reads of one inference. */
export interface Candidate {
  text: string | null;
  /** Read only where there is no text. */
  tokens: readonly number[];
  /** The prompt, or its end. */
  context: string;
  /** From 0 to 1: the client's own, or else the geometric mean of the tokens' probabilities. */
  confidence: number | null;
}

/** Sparse, with each bucket once, in rising order. */
export interface Vector {
  buckets: Uint16Array;
  values: Float32Array;
}

/** Raise it with any change to what a bucket means. A model of another format is fitted again. */
export const FORMAT = 1;
export const BUCKETS = 2 ** 16;
export const READ = { characters: 600, tokens: 200, context: 200 };

export const BIAS = 0;
const [CONFIDENCE, FIRST_HASHED] = [1, 2];
const WORD = /[\p{L}_][\p{L}\p{M}\p{N}_]*|\p{N}+|\n[ \t]*|\S/gu;

/**
 * Null for an empty reply, which nobody can have judged. A term counts once however often it
 * occurs, and each kind of term has a fixed length, so repeating what is liked earns nothing.
 */
export function featuresOf({ text, tokens, context, confidence }: Candidate): Vector | null {
  const read = text?.slice(0, READ.characters);
  // A lone token is most often the end of the sequence.
  if (read === undefined ? tokens.length < 2 : read.trim() === '') return null;
  const words = read?.match(WORD) ?? tokens.slice(0, READ.tokens).map((token) => `#${token}`);
  const sums = new Map([[BIAS, 1]]);
  if (confidence !== null) sums.set(CONFIDENCE, 4 * (confidence - 0.5));
  const add = (kind: string, terms: string[]): void => {
    const seed = fnv1a(kind, 0x811c9dc5);
    const distinct = new Set(terms);
    for (const term of distinct) {
      const hash = fnv1a(term, seed);
      const bucket = FIRST_HASHED + (((hash ^ (hash >>> 16)) >>> 0) % (BUCKETS - FIRST_HASHED));
      sums.set(bucket, (sums.get(bucket) ?? 0) + 1 / Math.sqrt(distinct.size));
    }
  };
  add('word', words);
  add(
    'pair',
    words.map((word, at) => `${words[at - 1] ?? ''} ${word}`),
  );
  add('size', [`words ${magnitude(words.length)}`, `lines ${magnitude(linesIn(read ?? ''))}`]);
  if (read !== undefined) {
    add('style', words.map(styleOf));
    add('place', placeOf(context.slice(-READ.context), words));
  }
  return vectorOf(sums);
}

const magnitude = (count: number): number => Math.floor(Math.log2(count));
const linesIn = (text: string): number => text.trim().split('\n').length;

/** A name's way of being written. Punctuation and indentation stand for themselves. */
function styleOf(word: string): string {
  return word
    .replace(/\p{Lu}+/gu, 'A')
    .replace(/[\p{Ll}\p{Lo}\p{M}]+/gu, 'a')
    .replace(/\p{N}+/gu, '0')
    .slice(0, 5);
}

/** Where the reply begins, and how it goes on from there. */
function placeOf(context: string, words: string[]): string[] {
  if (context === '') return [];
  const line = context.slice(context.lastIndexOf('\n') + 1);
  const before = context.match(WORD) ?? [];
  const last = line.trim() === '' ? 'start' : styleOf(before.at(-1)!);
  const known = new Set(before);
  const echo = words.filter((word) => known.has(word)).length / words.length;
  return [
    `after ${last}`,
    `from ${last} to ${styleOf(words[0]!)}`,
    `comment ${/^\s*(#|\/\/)/.test(line)}`,
    `space ${/\s$/.test(line)}`,
    `echo ${Math.floor(3 * echo)}`,
  ];
}

export function vectorOf(sums: Map<number, number>): Vector {
  const buckets = Uint16Array.from([...sums.keys()].filter((key) => sums.get(key) !== 0)).sort();
  return { buckets, values: Float32Array.from(buckets, (bucket) => sums.get(bucket)!) };
}

/** The sum of the vectors, each times its factor. */
export function combine(parts: [Vector, number][]): Vector {
  if (parts.length === 1 && parts[0]![1] === 1) return parts[0]![0];
  const sums = new Map<number, number>();
  for (const [{ buckets, values }, factor] of parts) {
    buckets.forEach((bucket, at) =>
      sums.set(bucket, (sums.get(bucket) ?? 0) + factor * values[at]!),
    );
  }
  return vectorOf(sums);
}

export const difference = (first: Vector, second: Vector): Vector =>
  combine([
    [first, 1],
    [second, -1],
  ]);

/** Quickest where `long` is the longer. */
export function dot(short: Vector, long: Vector): number {
  let [total, low] = [0, 0];
  for (let at = 0; at < short.buckets.length; at++) {
    const bucket = short.buckets[at]!;
    for (let high = long.buckets.length; low < high;) {
      const middle = (low + high) >> 1;
      if (long.buckets[middle]! < bucket) low = middle + 1;
      else high = middle;
    }
    if (long.buckets[low] === bucket) total += short.values[at]! * long.values[low]!;
  }
  return total;
}

/** `stated` is the attribute `confidence`. */
export function confidenceOf(stated: string | undefined, logprob: number | null): number | null {
  const own = stated?.trim() ? Number(stated) : NaN;
  if (own >= 0 && own <= 1) return own;
  return logprob === null || Number.isNaN(logprob) ? null : Math.min(1, Math.exp(logprob));
}
