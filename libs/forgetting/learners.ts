import { roleOf, type Learner } from '../operating/exclusion.js';
import type { ForgottenBatch } from '../records/types.js';
import type { Releases } from '../release/releases.js';
import { configuredOf, scopePolicyName } from '../scopes/names.js';

export interface Taught extends Learner {
  policy: string;
  /** Whether it is the forgotten scope's own. */
  own_adapter: boolean;
}

/**
 * The checkpoints that were trained on these batches or for that scope, and all that descend from
 * them, oldest first. A scope's policy descends from its parent's.
 */
export function taughtBy(releases: Releases, batches: ForgottenBatch[], scope?: string): Taught[] {
  const spread = new Map(batches.map(({ batch_id, episodes }) => [batch_id, episodes]));
  const taught = new Map<string, Taught>();
  for (const { policy, checkpoint, parent, batch_id } of releases.batches.published()) {
    const episodes = spread.get(batch_id) ?? 0;
    const own_adapter = !!scope && policy === scopePolicyName(configuredOf(policy), scope);
    if (episodes === 0 && !own_adapter && !taught.has(parent)) continue;
    const role = roleOf(releases.of(policy), checkpoint);
    const serves = role === 'live' || role === 'canary';
    taught.set(checkpoint, { policy, checkpoint, episodes, role, serves, own_adapter });
  }
  return [...taught.values()];
}
