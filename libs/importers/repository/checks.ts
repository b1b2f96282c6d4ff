import { keyOf } from '../../episodes/episode.js';
import type { Survival } from '../../survival/survival.js';
import { digest } from '../digest.js';
import { checkInTranscript, type CheckOf } from '../turns/episode.js';
import type { EditedFile, Turn } from '../turns/turn.js';

export const CHECK_PREFIX = 'repo_check:';

/** The latest check that an earlier import made in a repository, by conversation and edit. */
export type EarlierChecks = ReadonlyMap<string, Survival & { id: string }>;

/**
 * A repository's check of an edit, else the transcript's own. The same result as last time needs no
 * event. A new one is named after the last too, or a return to an old result would pass for a copy.
 */
export function checksOf(
  turn: Turn,
  measured: ReadonlyMap<EditedFile, Survival>,
  earlier: EarlierChecks,
  now: number,
): CheckOf {
  return (file) => {
    const last = earlier.get(keyOf(turn.conversationId!, file.editId));
    // An undo has the transcript's time, and so could not overrule an earlier import by itself.
    const undone = last && file.committed?.kept.survival === 0 ? file.committed.kept : undefined;
    const result = measured.get(file) ?? undone;
    if (!result || result.weight === 0) return checkInTranscript(file);
    const { survival, weight } = result;
    if (last?.weight === weight && Math.abs(last.survival - survival) < 1e-9) return undefined;
    const id = CHECK_PREFIX + digest(file.editId, survival, weight, last?.id);
    return { id, at: Math.max(now, (file.later?.at ?? file.at ?? 0) + 1), survival, weight };
  };
}
