// Three ways to count an edit, for three kinds of edit.
import { NONE, type Span } from './alignment/sides.js';
import { detailsOf } from './details.js';
import { findHunks } from './hunks.js';
import { presenceOf, type Version } from './presence.js';
import { sizeOf, type Tokens } from './tokens.js';

/** In characters. */
export interface Tally {
  standing: number;
  total: number;
}

/** New text replaces up to this many times its size. What went beyond that was simply deleted. */
const MOST_REPLACED = 6;

/**
 * Added text stands while the file holds it, and removed text until it is back. Text that was
 * removed to make way stands no better than what replaced it.
 */
export function tallyText(before: Version, after: Version): Tally {
  const tally = { standing: 0, total: 0 };
  const kept = presenceOf(after, before);
  const restored = presenceOf(before, after);
  for (const hunk of findHunks(before.edit, after.edit)) {
    const added = sizeOfAll(after.edit, hunk.added);
    const removed = sizeOfAll(before.edit, hunk.removed);
    const held = kept(hunk.added);
    const replaced = Math.min(removed, MOST_REPLACED * added);
    const inVain = added > 0 ? (replaced * (added - held)) / added : 0;
    tally.standing += held + removed - Math.max(restored(hunk.removed), inVain);
    tally.total += added + removed;
  }
  return tally;
}

function sizeOfAll(tokens: Tokens, spans: Span[]): number {
  return spans.reduce((total, { start, end }) => total + sizeOf(tokens, start, end), 0);
}

/**
 * An edit that only moves text is the neighbours whose order it reversed. Names are the surest to
 * have been paired with their own copies, so other tokens count only if no name has moved.
 */
export function tallyOrder(after: Version): Tally {
  const names = tallyReversed(after, true);
  return names.total > 0 ? names : tallyReversed(after, false);
}

function tallyReversed({ edit, toCurrent }: Version, namesOnly: boolean): Tally {
  const tally = { standing: 0, total: 0 };
  for (let at = 0, previous = NONE; at < edit.count; at++) {
    if (namesOnly && !edit.isName[at]) continue;
    if (previous !== NONE && edit.partners[previous]! > edit.partners[at]!) {
      const size = edit.sizes[previous]! + edit.sizes[at]!;
      tally.total += size;
      if (toCurrent[previous] !== NONE && toCurrent[previous]! < toCurrent[at]!) {
        tally.standing += size;
      }
    }
    previous = at;
  }
  return tally;
}

/**
 * An edit that changed no token may still change the meaning: it indents a line into a block, or
 * adds parentheses or quotes. A formatter does the last two as well, but mostly changes the layout,
 * so an edit that did much of that counts for nothing.
 */
export function tallyDetails(before: Tokens, { edit, toCurrent, current }: Version): Tally {
  const tally = { standing: 0, total: 0 };
  const was = detailsOf(before);
  const made = detailsOf(edit);
  const is = current.text === edit.text ? made : detailsOf(current);
  const count = (at: number, old: Int32Array, edited: Int32Array, now: Int32Array): number => {
    const from = old[edit.partners[at]!]!;
    const change = edited[at]! - from;
    tally.total += Math.abs(change);
    if (toCurrent[at] !== NONE && change * (now[toCurrent[at]!]! - from) > 0) {
      tally.standing += Math.abs(change);
    }
    return change;
  };

  let balance = 0;
  for (let at = 0, followsChange = false; at < edit.count; at++) {
    const origin = edit.partners[at]!;
    const nested = edit.startsLine[at] ? count(at, was.depth, made.depth, is.depth) : 0;
    const respelt = count(at, was.spelling, made.spelling, is.spelling);
    if (edit.startsLine[at] !== before.startsLine[origin]) balance -= 2;
    else if (nested !== 0 || respelt !== 0) balance++;
    else if (made.layout[at] !== was.layout[origin] && !followsChange) balance -= 2;
    followsChange = respelt !== 0;
  }
  return balance >= 0 ? tally : { standing: 0, total: 0 };
}
