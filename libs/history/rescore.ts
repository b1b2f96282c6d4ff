import type { PolicyDefined, Reward } from '../records/types.js';
import { reward } from '../rewards/reward.js';
import { isAttempt } from '../tasks/rollouts/groups.js';
import { Comparison, isSame, type Rescored } from './comparison.js';
import type { Recalled } from './recall.js';

export interface Rescoring {
  definition: PolicyDefined;
  /** The policy's episodes that arrived before this time have had their cohort sealed. */
  sealedUntil(): number;
  /** How many of the changed episodes to list. */
  limit: number;
  /** The reward model whose scores the history carries. */
  tasteVersion?: string;
  signal?: AbortSignal;
  /** Takes each page's revisions. Without it, nothing is altered. */
  apply?(revisions: Reward[]): Promise<void>;
}

/** Prices history again, with the code that priced it at first. */
export async function rescore(
  history: AsyncIterable<Recalled[]>,
  rescoring: Rescoring,
): Promise<Rescored> {
  const { definition, limit } = rescoring;
  const comparison = new Comparison(limit);
  let [incomplete, revisions] = [0, 0];
  for await (const page of history) {
    rescoring.signal?.throwIfAborted();
    const revised: Reward[] = [];
    for (const { newest, episode, lateEvents } of page) {
      // A definition without the tasks' terms would pay a cheat as much as a pass.
      if (isAttempt(newest)) continue;
      if (!episode) {
        incomplete++;
        continue;
      }
      const priced = reward({ ...episode, definition });
      const next = succeed(newest, priced, newest.arrived_at < rescoring.sealedUntil());
      comparison.add(newest, next, lateEvents);
      if (!isSame(newest, next)) revised.push({ ...next, revision: newest.revision + 1 });
    }
    if (revised.length > 0) await rescoring.apply?.(revised);
    revisions += revised.length;
  }
  const { policy, reward_version } = definition;
  const applied = rescoring.apply !== undefined;
  const taste_version = rescoring.tasteVersion ?? null;
  return {
    policy,
    reward_version,
    taste_version,
    applied,
    revisions,
    incomplete,
    ...comparison.result(),
  };
}

/** What decided an episode's place in a sealed batch is history, and no revision rewrites it. */
function succeed(newest: Reward, priced: Reward, isSealed: boolean): Reward {
  const { revision, checkpoint, inference_ids, excluded_reason } = newest;
  return { ...priced, revision, ...(isSealed && { checkpoint, inference_ids, excluded_reason }) };
}
