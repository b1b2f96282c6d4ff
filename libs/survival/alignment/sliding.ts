import { endOfGap, LONGEST_LINE, NONE, pair, type Side } from './sides.js';

/**
 * Among lines that are equal, or begin alike, a gap could lie in several places. This puts each in
 * the last one that takes whole lines, so that all alignments of a text agree on which they mean.
 */
export function slideGaps(side: Side, other: Side): void {
  const { ids, partners, count } = side;
  for (let start = partners.indexOf(NONE); start !== -1;) {
    let end = endOfGap(partners, start);
    while (end < count && ids[start] === ids[end]) {
      handOver(side, other, end, start++);
      end = endOfGap(partners, end);
    }
    const back = stepsToWholeLines(side, start, end);
    for (let step = 1; step <= back; step++) handOver(side, other, start - step, end - step);
    start = partners.indexOf(NONE, end);
  }
}

function handOver(side: Side, other: Side, from: number, to: number): void {
  pair(side, other, to, side.partners[from]!, 1);
  side.partners[from] = NONE;
}

/** How far back a gap must slide to take whole lines, or 0 if it cannot. */
function stepsToWholeLines(side: Side, start: number, end: number): number {
  const { ids, partners, startsLine } = side;
  for (let steps = 0; steps <= LONGEST_LINE; steps++) {
    if (startsLine[start - steps] && startsLine[end - steps]) return steps;
    const at = start - steps - 1;
    if (at < 0 || partners[at] === NONE || ids[at] !== ids[end - steps - 1]) break;
  }
  return 0;
}
