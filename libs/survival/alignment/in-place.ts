// The passes that pair text only where its neighbours are paired.
import { sizeOf } from '../tokens.js';
import {
  counterpart,
  endOfGap,
  gapsOf,
  lengthOf,
  pair,
  runAfter,
  runBefore,
  startOfGap,
  type Side,
  type Span,
} from './sides.js';

/** The table cells that one alignment may fill, which bounds the only quadratic step. */
const MOST_CELLS = 1_000_000;

/** What a table costs before its first cell. */
const TABLE_CELLS = 500;

interface Run {
  i: number;
  j: number;
  length: number;
}

/** Grows every paired run at both ends, for as long as the texts agree. */
export function extendRuns(a: Side, b: Side): void {
  for (const gap of gapsOf(a)) {
    const { start, end } = counterpart(a, b, gap);
    pair(a, b, gap.start, start, runAfter(a, b, gap.start, start));
    const length = runBefore(a, b, gap.end, end);
    pair(a, b, gap.end - length, end - length, length);
  }
}

/** Compares each gap, token by token, with the gap that has the same neighbour. */
export function pairWithinGaps(a: Side, b: Side): void {
  let cells = MOST_CELLS;
  for (const gap of gapsOf(a)) {
    if (cells <= 0) return;
    const { start, end } = counterpart(a, b, gap);
    let other: Span = { start, end: endOfGap(b.partners, start) };
    if (lengthOf(other) === 0) other = { start: startOfGap(b.partners, end), end };
    const cost = (lengthOf(gap) + 1) * (lengthOf(other) + 1);
    if (lengthOf(other) === 0 || lengthOf(gap) + lengthOf(other) === 2 || cost > cells) continue;
    cells -= cost + TABLE_CELLS;
    if (pairReordered(a, b, gap, other)) continue;
    for (const { i, j, length } of withoutChance(a, b, gap, other, commonRuns(a, b, gap, other))) {
      pair(a, b, i, j, length);
    }
  }
}

/** Pairs two lists of the same names, such as imports before and after they were sorted. */
function pairReordered(a: Side, b: Side, inA: Span, inB: Span): boolean {
  if (lengthOf(inA) !== lengthOf(inB) || a.isName.subarray(inA.start, inA.end).includes(0)) {
    return false;
  }
  const sorted = ({ ids }: Side, span: Span): number[] =>
    Array.from({ length: lengthOf(span) }, (_, step) => span.start + step).sort(
      (x, y) => ids[x]! - ids[y]!,
    );
  const [ofA, ofB] = [sorted(a, inA), sorted(b, inB)];
  if (ofA.some((i, rank) => a.ids[i] !== b.ids[ofB[rank]!])) return false;
  ofA.forEach((i, rank) => pair(a, b, i, ofB[rank]!, 1));
  return true;
}

/** The common subsequence with the most characters. */
function commonRuns(a: Side, b: Side, inA: Span, inB: Span): Run[] {
  const width = lengthOf(inB) + 1;
  const best = new Int32Array((lengthOf(inA) + 1) * width);
  for (let i = inA.end - 1; i >= inA.start; i--) {
    fillRow(best, (i - inA.start) * width, a.ids[i]!, a.sizes[i]!, b.ids, inB);
  }
  const runs: Run[] = [];
  for (let i = inA.start, j = inB.start; i < inA.end && j < inB.end;) {
    const cell = (i - inA.start) * width + j - inB.start;
    if (a.ids[i] === b.ids[j]) {
      const last = runs.at(-1);
      if (last && last.i + last.length === i && last.j + last.length === j) last.length++;
      else runs.push({ i, j, length: 1 });
      i++;
      j++;
    } else if (best[cell + width]! >= best[cell + 1]!) i++;
    else j++;
  }
  return runs;
}

function fillRow(
  best: Int32Array,
  row: number,
  id: number,
  size: number,
  ids: Int32Array,
  { start, end }: Span,
): void {
  const below = end - start + 1;
  for (let j = end - 1, cell = row + j - start; j >= start; j--, cell--) {
    best[cell] =
      ids[j] === id
        ? best[cell + below + 1]! + size
        : Math.max(best[cell + below]!, best[cell + 1]!);
  }
}

/**
 * Drops each run that is no larger than the differences on both sides of it, which then merge. What
 * unrelated texts share goes, and a line with a word or two replaced stays.
 */
function withoutChance(a: Side, b: Side, inA: Span, inB: Span, runs: Run[]): Run[] {
  const first: Run = { i: inA.start, j: inB.start, length: 0 };
  const last: Run = { i: inA.end, j: inB.end, length: 0 };
  const difference = (from: Run, to: Run): number =>
    Math.max(sizeOf(a, from.i + from.length, to.i), sizeOf(b, from.j + from.length, to.j));
  const isChance = (previous: Run, run: Run, next: Run): boolean => {
    const { i, j, length } = run;
    // A key, or a whole line, is itself whatever surrounds it.
    const leads = length > 1 && a.startsLine[i] && b.startsLine[j];
    if (leads && (a.isName[i] || (a.startsLine[i + length] && b.startsLine[j + length])))
      return false;
    const size = sizeOf(a, i, i + length);
    return size <= difference(previous, run) && size <= difference(run, next);
  };
  const kept = [first];
  for (const next of [...runs, last]) {
    while (kept.length > 1 && isChance(kept.at(-2)!, kept.at(-1)!, next)) kept.pop();
    kept.push(next);
  }
  return kept;
}
