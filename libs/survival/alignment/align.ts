import type { Tokens } from '../tokens.js';
import { extendRuns, pairWithinGaps } from './in-place.js';
import { pairLines, pairRuns, pairSeams, pairWholeLines } from './moves.js';
import { gapsOf, lengthOf, pair, runAfter, unpaired, type Side } from './sides.js';
import { slideGaps } from './sliding.js';

// The shortest runs, in tokens, that count as the same text in each pass.
const BLOCK = 24;
const PASSAGE = 10;
const PHRASE = 6;

/** With more unpaired tokens than this the texts are unrelated, and short runs only chance. */
const MOST_SEARCHED = 100_000;

/**
 * Pairs the tokens of two texts one to one, wherever they have moved, in linear time. The surest
 * evidence goes first, so that a common line or word pairs with the copy that shares its context.
 */
export function align(left: Tokens, right: Tokens): [left: Side, right: Side] {
  const a = unpaired(left);
  const b = unpaired(right);
  pairWholeLines(a, b, 0, 0, runAfter(a, b, 0, 0));
  pairRuns(a, b, BLOCK, pairWholeLines);
  if (isSearchable(a, b)) pairRuns(a, b, PASSAGE, pairWholeLines);
  pairLines(a, b);
  if (isSearchable(a, b)) pairRuns(a, b, PHRASE, pair);
  extendRuns(a, b);
  pairWithinGaps(a, b);
  pairSeams(a, b);
  slideGaps(a, b);
  slideGaps(b, a);
  return [a, b];
}

function isSearchable(a: Side, b: Side): boolean {
  const unpairedIn = (side: Side): number =>
    gapsOf(side, PHRASE).reduce((total, gap) => total + lengthOf(gap), 0);
  return Math.min(unpairedIn(a), unpairedIn(b)) <= MOST_SEARCHED;
}
