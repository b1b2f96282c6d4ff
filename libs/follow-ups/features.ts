import { findCues } from './cues.js';

export interface FollowUp {
  text: string;
  previous_reply?: string | null;
  interrupted?: boolean;
}

/** How often each hashed term occurs. */
export type TermCounts = Map<number, number>;

/** Terms of one kind are normalised together, so that the many n-grams do not drown the few words. */
export interface TermGroup {
  counts: TermCounts;
  /** The length of the group's TF-IDF vector. */
  scale: number;
}

export interface SparseVector {
  indices: Int32Array;
  values: Float64Array;
}

export interface Vocabulary {
  documents: number;
  /** The number of training messages with a term in each bucket; 0 leaves the bucket out. */
  document_counts: number[];
}

export const BUCKETS = 2 ** 16;

// A complaint comes before or after a pasted log, seldom inside it. The cut also bounds the time.
const HEAD_CHARACTERS = 600;
const TAIL_CHARACTERS = 200;
const REPLY_CHARACTERS = 150;
const OPENING_WORDS = 3;

/** A change here changes what the weights mean: raise `FORMAT`, and train the models again. */
export function extractTerms({ text, previous_reply, interrupted }: FollowUp): TermGroup[] {
  const words = splitWords(headAndTail(text));
  // A "no" that answers a question is no complaint. The reply's words add nothing beyond that.
  const asked = (previous_reply ?? '').slice(-REPLY_CHARACTERS).includes('?');
  return [
    group('word', 1, [...words, ...wordPairs(words)]),
    group('characters', 1, words.flatMap(characterGrams)),
    group('cue', 0.5, findCues(words)),
    group('opening', 0.4, words.slice(0, OPENING_WORDS)),
    group('asked', 0.5, asked ? ['yes'] : []),
    group('interrupted', 0.3, interrupted ? ['yes'] : []),
  ];
}

/** TF-IDF, with logarithmic term frequencies. An index may appear once for each group. */
export function vectorize(groups: TermGroup[], vocabulary: Vocabulary): SparseVector {
  const indices: number[] = [];
  const values: number[] = [];
  for (const { counts, scale } of groups) {
    const known = [...counts].filter(([bucket]) => vocabulary.document_counts[bucket]! > 0);
    const raw = known.map(([bucket, count]) => {
      const rarity = (1 + vocabulary.documents) / (1 + vocabulary.document_counts[bucket]!);
      return (1 + Math.log(count)) * (1 + Math.log(rarity));
    });
    const length = Math.sqrt(raw.reduce((sum, value) => sum + value * value, 0));
    indices.push(...known.map(([bucket]) => bucket));
    values.push(...raw.map((value) => (scale * value) / length));
  }
  return { indices: Int32Array.from(indices), values: Float64Array.from(values) };
}

/** The part of a message that is read. */
export function headAndTail(text: string): string {
  if (text.length <= HEAD_CHARACTERS + TAIL_CHARACTERS) return text;
  return `${text.slice(0, HEAD_CHARACTERS)} ${text.slice(-TAIL_CHARACTERS)}`;
}

function splitWords(text: string): string[] {
  const plain = text.toLowerCase().replace(/['’]/g, '').replace(/\d+/g, '0');
  return plain.match(/[\p{L}\p{M}\p{N}]+|[?!\p{Emoji_Presentation}]/gu) ?? [];
}

function wordPairs(words: string[]): string[] {
  return words.slice(1).map((word, index) => `${words[index]!} ${word}`);
}

function characterGrams(word: string): string[] {
  const padded = ` ${word} `;
  const grams: string[] = [];
  for (let length = 2; length <= 5; length++) {
    for (let at = 0; at + length <= padded.length; at++) grams.push(padded.slice(at, at + length));
  }
  return grams;
}

function group(name: string, scale: number, terms: string[]): TermGroup {
  const seed = fnv1a(name, 0x811c9dc5);
  const counts: TermCounts = new Map();
  for (const term of terms) {
    const hash = fnv1a(term, seed);
    const bucket = (hash ^ (hash >>> 16)) & (BUCKETS - 1);
    counts.set(bucket, (counts.get(bucket) ?? 0) + 1);
  }
  return { counts, scale };
}

export function fnv1a(text: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
