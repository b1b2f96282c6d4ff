import { lengthOf, LONGEST_LINE, NONE, type Side, type Span } from './alignment/sides.js';
import { isMovedInLine } from './list-items.js';
import { ownWords } from './stock.js';
import { hasName, sizeOf } from './tokens.js';

/** One version of the file, `before` or `after`, with its tokens' partners in the other two. */
export interface Version {
  /** Aligned with the other version. */
  edit: Side;
  /** For each of its tokens, the one in `current`. */
  toCurrent: Int32Array;
  /** The current text, aligned with this version. */
  current: Side;
}

/** Tokens of a version that are wholly gone, or held in one piece. */
interface Run extends Span {
  /** In characters. */
  size: number;
  isHeld: boolean;
}

/** In tokens: a piece of a line that is too short to be known again on another. */
const LONGEST_FRAGMENT = 3;

/** A rewrite takes at least this share of the characters, and most of the own words. */
const LEAST_REWRITTEN = 0.2;

/**
 * Gives a function that says how many characters `current` holds of some spans that only `version`
 * has. What the file would hold anyway is left out: the `other` version's copy of the same text,
 * and the keywords, punctuation and stock phrases that a rewrite shares with them.
 */
export function presenceOf(version: Version, other: Version): (spans: Span[]) => number {
  const { edit: text, toCurrent, current } = version;
  const isOwnWord = ownWords(text, other.edit);
  /** Each word counts once, so that one that every line repeats does not pass for the text. */
  const ownSize = (runs: Run[]): number => {
    const seen = new Set<number>();
    let size = 0;
    for (const { start, end } of runs) {
      for (let at = start; at < end; at++) {
        if (!isOwnWord(at) || seen.has(text.ids[at]!)) continue;
        seen.add(text.ids[at]!);
        size += text.sizes[at]!;
      }
    }
    return size;
  };
  const hasOwnWord = ({ start, end }: Span): boolean => {
    for (let at = start; at < end; at++) if (isOwnWord(at)) return true;
    return false;
  };
  const isLeftover = (run: Run): boolean => {
    const { start, end } = run;
    const bordersNewText =
      current.partners[toCurrent[start]! - 1] === NONE ||
      current.partners[toCurrent[end - 1]! + 1] === NONE;
    const isFragment =
      lengthOf(run) <= LONGEST_FRAGMENT && !(text.startsLine[start] && text.startsLine[end]);
    return bordersNewText && (isFragment || !hasOwnWord(run));
  };

  return (spans) => {
    const runs = runsOf(version, other, spans);
    const held = runs.filter(({ isHeld }) => isHeld);
    const size = total(held);
    const whole = total(runs);
    if (size < whole && spans.length === 1 && isMovedInLine(version, other, spans[0]!))
      return whole;
    const isRewritten =
      size > 0 && size <= (1 - LEAST_REWRITTEN) * whole && 2 * ownSize(held) < ownSize(runs);
    return isRewritten ? total(held.filter((run) => !isLeftover(run))) : size;
  };
}

function total(runs: Run[]): number {
  return runs.reduce((sum, { size }) => sum + size, 0);
}

function runsOf(version: Version, other: Version, spans: Span[]): Run[] {
  const { edit: text, toCurrent } = version;
  const runs: Run[] = [];
  for (const span of spans) {
    for (let start = span.start, end; start < span.end; start = end) {
      end = endOfRun(toCurrent, start, span.end);
      const copy = { start: toCurrent[start]!, end: toCurrent[end - 1]! + 1 };
      const isHeld =
        copy.start !== NONE &&
        !isOthersCopy(version, other, copy) &&
        !isStray(version, { start, end }, copy);
      runs.push({ start, end, size: sizeOf(text, start, end), isHeld });
    }
  }
  return runs;
}

function endOfRun(partners: Int32Array, start: number, limit: number): number {
  const step = partners[start] === NONE ? 0 : 1;
  let end = start + 1;
  while (end < limit && partners[end] === partners[end - 1]! + step) end++;
  return end;
}

/**
 * Whether a span of `current` is the one that is left of two copies, of which the other version had
 * one. It is taken for that one, unless its surroundings say otherwise.
 */
function isOthersCopy(version: Version, other: Version, span: Span): boolean {
  for (let at = span.start; at < span.end; at++) {
    const original = other.current.partners[at]!;
    const twin = original === NONE ? NONE : other.edit.partners[original]!;
    if (twin === NONE || version.toCurrent[twin] !== NONE) return false;
  }
  return neighboursKept(version, span) <= neighboursKept(other, span);
}

/** How many of a span's two neighbours in `current` are its neighbours in the version too. */
function neighboursKept({ current }: Version, { start, end }: Span): number {
  const { partners } = current;
  const follows = (at: number): boolean =>
    partners[at - 1] !== NONE && partners[at] === partners[at - 1]! + 1;
  return Number(start > 0 && follows(start)) + Number(end < partners.length && follows(end));
}

/** Whether a fragment was found on another line than the rest of its own, and so by chance. */
function isStray({ edit: text, toCurrent, current }: Version, run: Span, copy: Span): boolean {
  if (lengthOf(run) > LONGEST_FRAGMENT) return false;
  const isApart = (left: number, right: number): boolean => {
    if (left === NONE || right === NONE || right === left + 1) return false;
    if (right < left || right - left > LONGEST_LINE) return true;
    // With only marks between them, a comment was rewrapped.
    return (
      current.startsLine.subarray(left + 1, right + 1).includes(1) &&
      hasName(current, left + 1, right)
    );
  };
  const parted = [];
  if (!text.startsLine[run.start]) parted.push(isApart(toCurrent[run.start - 1]!, copy.start));
  if (!text.startsLine[run.end]) parted.push(isApart(copy.end - 1, toCurrent[run.end]!));
  return parted.length > 0 && parted.every(Boolean);
}
