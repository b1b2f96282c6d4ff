import { counterpart, gapsOf, NONE, type Side, type Span } from './alignment/sides.js';
import { endOfLine, hasName } from './tokens.js';

/** One place that an edit changed: tokens of `before` that went, and of `after` that came. */
export interface Hunk {
  removed: Span[];
  added: Span[];
}

/** In tokens: the most unchanged text within a hunk. */
const LONGEST_BRIDGE = 12;

/** Takes the two sides of the edit's alignment. */
export function findHunks(before: Side, after: Side): Hunk[] {
  const changes = [
    ...gapsOf(before).map((span) => {
      const at = placeOfRemoval(before, after, span);
      return { kind: 'removed' as const, span, start: at, end: at };
    }),
    ...gapsOf(after).map((span) => ({ kind: 'added' as const, span, ...span })),
  ].sort((a, b) => a.start - b.start);

  const hunks: Hunk[] = [];
  let reached = -Infinity;
  for (const { kind, span, start, end } of changes) {
    if (separates(after, reached, start)) hunks.push({ removed: [], added: [] });
    hunks.at(-1)![kind].push(span);
    reached = Math.max(reached, end);
  }
  return hunks;
}

/** Where its neighbours have parted, a removal goes with the one that has new text beside it. */
function placeOfRemoval(before: Side, after: Side, span: Span): number {
  const { start, end } = counterpart(before, after, span);
  return after.partners[start] !== NONE && after.partners[end - 1] === NONE ? end : start;
}

/** What a rewrite leaves by chance, such as a brace or the start of a line, does not split it. */
function separates(after: Side, start: number, end: number): boolean {
  if (end - start > LONGEST_BRIDGE) return true;
  for (let at = start; at < end; at++) {
    if (!after.startsLine[at]) continue;
    const lineEnd = endOfLine(after, at);
    if (lineEnd <= end && hasName(after, at, lineEnd)) return true;
  }
  return false;
}
