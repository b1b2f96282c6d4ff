// The passes that pair equal text wherever it lies.
import { hashRange, hasName } from '../tokens.js';
import { RunIndex } from './run-index.js';
import {
  counterpart,
  endOfGap,
  gapsOf,
  lengthOf,
  LONGEST_LINE,
  NONE,
  pair,
  runAfter,
  runBefore,
  type Side,
  type Span,
} from './sides.js';

const HASH_BASE = 0x2c1b3c6d;

/** A larger text has only every so many of its runs indexed, and so needs longer ones to match. */
const MOST_INDEXED = 16_384;

/** In tokens: the most that is left over where a block was moved. */
const LONGEST_SEAM = 8;

export type Take = typeof pair;

/** Leaves out a run's partial lines: neighbouring lines often begin or end alike by chance. */
export function pairWholeLines(a: Side, b: Side, i: number, j: number, length: number): void {
  const most = Math.min(length, LONGEST_LINE);
  let head = 0;
  let tail = 0;
  while (head < most && !a.startsLine[i + head] && !b.startsLine[j + head]) head++;
  while (tail < most && !a.startsLine[i + length - tail] && !b.startsLine[j + length - tail])
    tail++;
  if (head === LONGEST_LINE) head = 0;
  if (tail === LONGEST_LINE) tail = 0;
  pair(a, b, i + head, j + head, length - head - tail);
}

/** Finds equal runs of at least `length` unpaired tokens, and gives each to `take`. */
export function pairRuns(a: Side, b: Side, length: number, take: Take): void {
  const gapsOfA = gapsOf(a, length);
  const gapsOfB = gapsOfA.length > 0 ? gapsOf(b, length) : [];
  if (gapsOfB.length === 0) return;

  const windows = gapsOfB.reduce((total, gap) => total + lengthOf(gap) - length + 1, 0);
  const stride = Math.ceil(windows / MOST_INDEXED);
  const index = new RunIndex(b, Math.ceil(windows / stride) + gapsOfB.length);
  for (const { start, end } of gapsOfB) {
    for (let j = start; j + length <= end; j += stride) index.add(windowHash(b, j, length), j);
  }
  for (const gap of gapsOfA) pairRunsOfGap(a, b, gap, length, index, take);
}

function windowHash({ ids }: Side, start: number, length: number): number {
  let hash = 0;
  for (let at = start; at < start + length; at++)
    hash = (Math.imul(hash, HASH_BASE) + ids[at]!) | 0;
  return hash;
}

function pairRunsOfGap(
  a: Side,
  b: Side,
  { start, end }: Span,
  length: number,
  index: RunIndex,
  take: Take,
): void {
  const { ids } = a;
  let power = 1;
  for (let step = 0; step < length; step++) power = Math.imul(power, HASH_BASE);
  for (let i = start; i + length <= end;) {
    let hash = windowHash(a, i, length);
    let j = index.find(hash, a, i, length);
    while (j === NONE && i + length < end) {
      hash = (Math.imul(hash, HASH_BASE) + ids[i + length]! - Math.imul(ids[i]!, power)) | 0;
      j = index.find(hash, a, ++i, length);
    }
    if (j === NONE) return;
    const before = runBefore(a, b, i, j);
    const after = runAfter(a, b, i, j);
    take(a, b, i - before, j - before, before + after);
    i += after;
  }
}

/** Pairs equal lines, however short, if they hold a name: `return null` could be from anywhere. */
export function pairLines(a: Side, b: Side): void {
  const gapsOfA = gapsOf(a);
  const gapsOfB = gapsOfA.length > 0 ? gapsOf(b) : [];
  let lines = 0;
  for (const gap of gapsOfB) forEachLine(b, gap, () => lines++);
  if (lines === 0) return;

  const index = new RunIndex(b, lines);
  for (const gap of gapsOfB) {
    forEachLine(b, gap, (start, end) => index.add(hashRange(b, start, end), start));
  }
  for (const gap of gapsOfA) {
    forEachLine(a, gap, (start, end) => pairWithCopy(a, b, index, start, end));
  }
}

function pairWithCopy(a: Side, b: Side, index: RunIndex, start: number, end: number): void {
  const j = index.find(hashRange(a, start, end), a, start, end - start);
  if (j !== NONE) pair(a, b, start, j, end - start);
}

function forEachLine(side: Side, gap: Span, visit: (start: number, end: number) => void): void {
  let start = gap.start;
  for (let end = start + 1; end <= gap.end; end++) {
    if (!side.startsLine[end]) continue;
    if (side.startsLine[start] && hasName(side, start, end)) visit(start, end);
    start = end;
  }
}

/**
 * When blocks that end alike change places, one can pair with the other's ending, which leaves a
 * few tokens over on each side. This pairs those, and a line such as `break` that moved alone.
 */
export function pairSeams(a: Side, b: Side): void {
  const seamsOfB = seamsOf(b, a);
  if (seamsOfB.length === 0) return;
  const index = new RunIndex(b, seamsOfB.length);
  for (const { start, end } of seamsOfB) index.add(hashRange(b, start, end), start);
  for (const { start, end } of seamsOf(a, b)) pairWithCopy(a, b, index, start, end);
}

function seamsOf(side: Side, other: Side): Span[] {
  return gapsOf(side).filter((gap) => {
    if (lengthOf(gap) > LONGEST_SEAM) return false;
    if (side.startsLine[gap.start] && side.startsLine[gap.end]) return true;
    const { start, end } = counterpart(side, other, gap);
    return endOfGap(other.partners, start) !== end;
  });
}
