import type { Reward } from '../records/types.js';

export interface Change {
  conversation_id: string;
  episode_id: string;
  checkpoint: string;
  before: number;
  after: number;
  late_events: number;
  /** Why it is not trained on, if it is not. */
  excluded_before: string | null;
  excluded_after: string | null;
  /** How far each term moved, where it did. */
  terms: Record<string, number>;
}

/** Mean rewards. Rank 1 is the highest, and equal means share a rank. */
export interface Ranking {
  checkpoint: string;
  episodes: number;
  before: number;
  after: number;
  rank_before: number;
  rank_after: number;
}

export interface Differences {
  episodes: number;
  with_late_events: number;
  /** Episodes whose reward differs, and those of them that had no late event. */
  changed: number;
  changed_without_late_events: number;
  /** Episodes whose `excluded_reason` differs. */
  exclusions_changed: number;
  /** Those first, and then the largest. */
  changes: Change[];
  checkpoints: Ranking[];
}

/** The answer to `POST /v1/rescore`, for one policy. */
export interface Rescored extends Differences {
  policy: string;
  reward_version: string;
  /** The reward model that scored the episodes anew, if the definition has its term and there is one. */
  taste_version: string | null;
  applied: boolean;
  /** Episodes that differ in anything, be it only the version. Each gets a revision, if applied. */
  revisions: number;
  /** Episodes that were left alone, because the warehouse lacks some of their events. */
  incomplete: number;
}

/** Equal but for rounding: ClickHouse may read a decimal number a last digit off. */
export function isSame(a: unknown, b: unknown): boolean {
  if (typeof a === 'number' && typeof b === 'number') {
    return Math.abs(a - b) <= Math.max(1e-12, 1e-14 * Math.abs(a));
  }
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  const others = new Map(Object.entries(b));
  const entries = Object.entries(a);
  return (
    entries.length === others.size &&
    entries.every(([key, value]) => isSame(value, others.get(key)))
  );
}

/** Tallies rewards before and after, in memory that does not grow with their number. */
export class Comparison {
  private readonly counts = {
    episodes: 0,
    with_late_events: 0,
    changed: 0,
    changed_without_late_events: 0,
    exclusions_changed: 0,
  };
  private changes: Change[] = [];
  private readonly totals = new Map<string, { episodes: number; before: number; after: number }>();

  constructor(private readonly limit: number) {}

  add(before: Reward, after: Reward, late_events: number): void {
    const { conversation_id, episode_id, checkpoint } = before;
    this.counts.episodes++;
    if (late_events > 0) this.counts.with_late_events++;

    // As in the view `checkpoint_metrics`.
    if (after.suggestion_outcome !== 'superseded') {
      const total = this.totals.get(checkpoint) ?? { episodes: 0, before: 0, after: 0 };
      total.episodes++;
      total.before += before.reward;
      total.after += after.reward;
      this.totals.set(checkpoint, total);
    }

    const [excluded_before, excluded_after] = [before.excluded_reason, after.excluded_reason];
    if (excluded_before !== excluded_after) this.counts.exclusions_changed++;
    if (!isSame(before.reward, after.reward)) {
      this.counts.changed++;
      if (late_events === 0) this.counts.changed_without_late_events++;
    } else if (excluded_before === excluded_after) return;
    this.changes.push({
      ...{ conversation_id, episode_id, checkpoint, late_events, excluded_before, excluded_after },
      ...{ before: before.reward, after: after.reward, terms: moves(before.terms, after.terms) },
    });
    if (this.changes.length > 2 * this.limit) this.changes = this.largest();
  }

  result(): Differences {
    const means = [...this.totals].map(([checkpoint, { episodes, before, after }]) => ({
      checkpoint,
      episodes,
      before: before / episodes,
      after: after / episodes,
    }));
    const rank = (when: 'before' | 'after', mean: number): number =>
      1 + means.filter((other) => other[when] > mean && !isSame(other[when], mean)).length;
    const checkpoints = means
      .map((mean) => ({
        ...mean,
        rank_before: rank('before', mean.before),
        rank_after: rank('after', mean.after),
      }))
      .sort((a, b) => a.rank_after - b.rank_after);
    return { ...this.counts, changes: this.largest(), checkpoints };
  }

  private largest(): Change[] {
    const size = ({ before, after }: Change): number => Math.abs(after - before);
    const moved = (change: Change): number =>
      Number(change.excluded_before !== change.excluded_after);
    return this.changes
      .sort((a, b) => moved(b) - moved(a) || size(b) - size(a))
      .slice(0, this.limit);
  }
}

function moves(before: Reward['terms'], after: Reward['terms']): Change['terms'] {
  return Object.fromEntries(
    Object.keys({ ...before, ...after })
      .map((name): [string, number] => [name, (after[name] ?? 0) - (before[name] ?? 0)])
      .filter(([, move]) => !isSame(move, 0)),
  );
}
