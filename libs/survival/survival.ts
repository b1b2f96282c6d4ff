import { align } from './alignment/align.js';
import { livePartners } from './comments.js';
import type { Version } from './presence.js';
import { tallyDetails, tallyOrder, tallyText, type Tally } from './tallies.js';
import { tokenize, type Tokens } from './tokens.js';

/** One file before the assistant's edit, after it, and now. Null means that it did not exist. */
export interface FileStates {
  before: string | null;
  after: string | null;
  current: string | null;
}

export interface Survival {
  /** The share of the assistant's change that still stands, from 0 to 1. */
  survival: number;
  /** The size of that change in characters. At 0 there was no change, and so nothing to measure. */
  weight: number;
}

/** How much of an edit is left, however the file was formatted, reordered or edited elsewhere. */
export function measureSurvival(states: FileStates): Survival {
  const before = tokenize(states.before ?? '');
  const after = tokenize(states.after ?? '');
  const current =
    [after, before].find(({ text }) => text === states.current) ?? tokenize(states.current ?? '');

  const { standing, total } = tally(before, after, current);
  // Formatting earns nothing, so that it cannot be farmed. But to have it undone is still a revert.
  if (total === 0)
    return isUndone(states) ? { survival: 0, weight: 1 } : { survival: 1, weight: 0 };
  // Throwing the whole file away does not endorse the deletions made in it.
  const discarded = current.count === 0 && after.count > 0;
  return { survival: discarded ? 0 : standing / total, weight: total };
}

function tally(beforeTokens: Tokens, afterTokens: Tokens, current: Tokens): Tally {
  // `before` is always on the left and `after` on the right, so that an untouched or a reverted file
  // repeats the edit's own alignment.
  const edit = align(beforeTokens, afterTokens);
  const restored = current === afterTokens ? edit : align(beforeTokens, current);
  const kept = current === beforeTokens ? edit : align(current, afterTokens);
  const before: Version = {
    edit: edit[0],
    toCurrent: livePartners(restored[0], restored[1]),
    current: restored[1],
  };
  const after: Version = {
    edit: edit[1],
    toCurrent: livePartners(kept[1], kept[0]),
    current: kept[0],
  };

  const text = tallyText(before, after);
  if (text.total > 0) return text;
  const order = tallyOrder(after);
  return order.total > 0 ? order : tallyDetails(beforeTokens, after);
}

function isUndone({ before, after, current }: FileStates): boolean {
  const plain = (text: string | null): string | undefined => text?.replace(/^\uFEFF|\r/g, '');
  return plain(current) === plain(before) && plain(after) !== plain(before);
}
