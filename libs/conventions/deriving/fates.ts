import type { Language } from '../languages.js';
import { isName } from '../rules.js';
import { bodyOf, fold, linesOf, type Line } from './lines.js';
import { gapsOf, match } from './matching.js';

export interface Texts {
  before: string | null;
  after: string;
  current: string;
}

/** A line that the assistant wrote. */
export interface Fate {
  line: Line;
  /** The first token of the line after it. */
  next: string;
  /** What it became. Null if it was removed, or rewritten past recognition. */
  now: Line | null;
  /** Nothing took its place. */
  isRemoved: boolean;
}

export interface Fates {
  written: Fate[];
  /** Lines that were put among them. */
  added: Line[];
}

const MOST_LINES = 200;
/** A longer one is minified, or data. */
const LONGEST_LINE = 80;
/** Of two lines, in the whole of an edit. */
const MOST_COMPARISONS = 10_000;
const LEAST_LIKENESS = 0.5;

/** What became of the lines that an edit wrote. Null where the texts are too far apart to tell. */
export function fatesOf(texts: Texts, language: Language): Fates | null {
  const [after, current] = [linesOf(texts.after, language), linesOf(texts.current, language)];
  const numbers = new Map<string, number>();
  const numberOf = (key: string): number =>
    numbers.get(key) ?? numbers.set(key, numbers.size).size - 1;
  // By the bare text, since a string that was still open in `before` changes all its later tokens.
  const bare = (text: string): number[] => text.split('\n').map((line) => numberOf(line.trim()));
  const old = match(bare(texts.after), bare(texts.before ?? ''));
  const places = match(after.map(plain).map(numberOf), current.map(plain).map(numberOf));
  if (!old || !places) return null;

  const isOwn = after.map(({ number }) => old[number] === -1);
  const touches = (start: number, end: number): boolean =>
    isOwn.slice(Math.max(0, start), end).includes(true);
  let left = MOST_COMPARISONS;
  for (const { start, end, otherStart, otherEnd } of gapsOf(places, current.length)) {
    if (!touches(start, end)) continue;
    const [own, other] = [after.slice(start, end), current.slice(otherStart, otherEnd)];
    const alike = match(own.map(wordsOf), other.map(wordsOf), likeness, Math.max(0, left));
    if (alike) left -= own.length * other.length;
    alike?.forEach((place, at) => place >= 0 && (places[start + at] = otherStart + place));
  }
  const removed = new Set<number>();
  const added: Line[][] = [];
  for (const { start, end, otherStart, otherEnd } of gapsOf(places, current.length)) {
    if (otherStart === otherEnd) for (let at = start; at < end; at++) removed.add(at);
    else if (start === end && touches(start - 1, end + 1))
      added.push(current.slice(otherStart, otherEnd));
  }
  const written = after.flatMap((line, at): Fate[] => {
    if (!isOwn[at] || line.tokens.length > LONGEST_LINE) return [];
    const next = after[at + 1]?.tokens[0] ?? '';
    return [{ line, next, now: current[places[at]!] ?? null, isRemoved: removed.has(at) }];
  });
  return { written: written.slice(0, MOST_LINES), added: added.flat().slice(0, MOST_LINES) };
}

function wordsOf(line: Line): string[] {
  const { body } = bodyOf(line);
  return (body.length > 0 ? body : line.tokens).map(fold);
}

const plain = (line: Line): string => wordsOf(line).join(' ');

/** The share of their tokens that two lines have in common. Marks alone are shared by any two. */
function likeness(a: string[], b: string[]): number {
  if (Math.max(a.length, b.length) > LONGEST_LINE) return 0;
  const left = [...b];
  const shared = a.filter((token) => {
    const at = left.indexOf(token);
    return at >= 0 && left.splice(at, 1).length > 0;
  });
  const share = (2 * shared.length) / (a.length + b.length);
  const isTelling = shared.some((token) => isName(token) || token.startsWith('"'));
  return isTelling && share >= LEAST_LIKENESS ? share : 0;
}
