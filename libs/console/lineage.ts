import { BASE } from '../release/release.js';
import type { CheckpointRow } from './queries.js';
import type { ShownPolicy } from './scope-policies.js';

export type Place =
  'live' | 'ancestor' | 'shared' | 'candidate' | 'queued' | 'rejected' | 'rolled back' | 'dropped';

type Serving = Pick<ShownPolicy, 'live' | 'candidate' | 'shared'>;

/** Where a checkpoint stands. The release says so for those that serve, and their events for the rest. */
export function placeOf(
  { checkpoint, parent, decision }: Pick<CheckpointRow, 'checkpoint' | 'parent' | 'decision'>,
  { live, candidate, shared }: Serving,
  lineage: string[],
): Place {
  if (checkpoint === live) return 'live';
  if (checkpoint === candidate?.checkpoint) return 'candidate';
  if (checkpoint === shared) return 'shared';
  if (checkpoint === BASE || lineage.includes(checkpoint)) return 'ancestor';
  if (decision === 'checkpoint_rejected') return 'rejected';
  if (decision === 'checkpoint_rolled_back') return 'rolled back';
  // A proposed model awaits its turn. Any other went with an ancestor, or with its base model.
  return decision === null && parent === null ? 'queued' : 'dropped';
}

/** What serves after a rollback of `checkpoint`, and which of its descendants go with it. */
export function rollbackOf(
  checkpoint: string,
  { live, candidate, shared }: Serving,
  lineage: string[],
): { restored: string; dropped: string[] } {
  const position = lineage.indexOf(checkpoint);
  if (position < 0) return { restored: live, dropped: [] };
  return {
    restored: lineage[position - 1] ?? shared ?? BASE,
    dropped: [...lineage.slice(position + 1), ...(candidate ? [candidate.checkpoint] : [])],
  };
}
