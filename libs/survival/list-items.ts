import { counterpart, lengthOf, LONGEST_LINE, NONE, type Span } from './alignment/sides.js';
import type { Version } from './presence.js';
import { hasName, type Tokens } from './tokens.js';

/** In tokens. A longer piece is found by the alignment, wherever it has moved. */
const LONGEST_ITEM = 8;

/**
 * Whether a few tokens that only `version` has, such as an argument, an import or a key, are at
 * another place of their line in `current`. One that replaced something is a value, which is not
 * the same at another place.
 */
export function isMovedInLine(version: Version, other: Version, item: Span): boolean {
  const { edit: text, toCurrent, current } = version;
  const length = lengthOf(item);
  if (length > LONGEST_ITEM || !hasName(text, item.start, item.end)) return false;
  if (lengthOf(counterpart(text, other.edit, item)) !== 0) return false;

  const line = wholeLines(text, item);
  const places = [
    ...toCurrent.subarray(line.start, item.start),
    ...toCurrent.subarray(item.end, line.end),
  ].filter((place) => place !== NONE);
  const now = { start: Math.min(...places), end: Math.max(...places) + 1 };
  if (places.length === 0 || lengthOf(now) > 3 * LONGEST_LINE) return false;

  const isCopy = (at: number, step: number): boolean =>
    current.ids[at] === text.ids[item.start + step] &&
    other.current.partners[at] === NONE &&
    (current.partners[at] === NONE || current.partners[at] === item.start + step);
  const { start, end } = wholeLines(current, now);
  for (let at = start; at + length <= end; at++) {
    let step = 0;
    while (step < length && isCopy(at + step, step)) step++;
    if (step === length) return true;
  }
  return false;
}

function wholeLines({ startsLine }: Tokens, span: Span): Span {
  let { start, end } = span;
  while (!startsLine[start] && span.start - start < LONGEST_LINE) start--;
  while (!startsLine[end] && end - span.end < LONGEST_LINE) end++;
  return { start, end };
}
