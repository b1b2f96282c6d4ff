import type { BatchSealed } from '../records/types.js';
import type { IndexedBatch } from '../release/batch-index.js';
import { trialOf, type Release } from '../release/release.js';
import type { Artifacts } from './artifacts.js';
import type { PruningSettings } from './settings.js';

/** A batch and the adapter that was trained on it are as old as the batch's last episode. */
export function isExpired(
  sealed: BatchSealed,
  { retention }: PruningSettings,
  now: number,
): boolean {
  return retention !== 'forever' && now - sealed.arrived_until > retention;
}

/** The uris of the expired artifacts that their release has no use for. */
export function prunable(
  batches: IndexedBatch[],
  releaseOf: (policy: string) => Release,
  settings: PruningSettings,
  now: number,
): string[] {
  // A scope's open batch may start from a shared checkpoint that is no longer live.
  const parents = new Set(
    batches.flatMap(({ sealed, answer }) => (answer ? [] : sealed.parent_uri)),
  );
  return batches.flatMap(({ sealed, answer }) => {
    const release = releaseOf(sealed.policy);
    // A rollback that is under way may reach any depth.
    const isRollingBack = release.alarm !== null || release.requests.length > 0;
    if (!answer || isRollingBack || !isExpired(sealed, settings, now)) return [];
    if (answer.type === 'training_failed') return [sealed.uri];
    if (trialOf(release, answer.checkpoint)) return [];
    const isInReach = [release.lineage, ...Object.values(release.shelved)].some((lineage = []) =>
      lineage
        .slice(-1 - settings.rollback_depth)
        .some((each) => each.checkpoint === answer.checkpoint),
    );
    return isInReach || parents.has(answer.uri) ? [sealed.uri] : [sealed.uri, answer.uri];
  });
}

/** Removes what has been prunable for `graceMs`: a server may read an adapter until it is unloaded. */
export class Pruner {
  private since = new Map<string, number>();
  private readonly removed = new Set<string>();

  constructor(
    private readonly remove: Artifacts['remove'],
    private readonly graceMs: number,
  ) {}

  /** Takes all that is prunable now, and gives what it removed. One failure holds up no other. */
  async prune(uris: string[], now: number, signal: AbortSignal): Promise<string[]> {
    const left = uris.filter((uri) => !this.removed.has(uri));
    this.since = new Map(left.map((uri) => [uri, this.since.get(uri) ?? now]));
    const gone: string[] = [];
    const errors: unknown[] = [];
    for (const [uri, since] of this.since) {
      if (signal.aborted || now - since < this.graceMs) continue;
      try {
        if (await this.remove(uri)) gone.push(uri);
        this.removed.add(uri);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length === 0) return gone;
    throw new Error(`${errors.length} artifacts were not pruned`, { cause: errors[0] });
  }
}
