import type { Status } from '../client/client.js';
import { InputError } from '../errors/errors.js';
import type { OperatorRequested } from '../records/types.js';
import { BASE } from '../release/release.js';
import { isScopePolicy } from '../scopes/names.js';

export type PolicyStatus = Status['policies'][number];

type Action = OperatorRequested['action'];

/**
 * The policies that a command means when it names none. Pausing is harmless and so is undoing a
 * pause, so those take every policy. Anything else takes the only one that fits.
 */
export function policiesFor(action: Action, all: PolicyStatus[], checkpoint?: string): string[] {
  const names = (policies: PolicyStatus[]): string[] => policies.map(({ name }) => name);
  if (action === 'pause') return names(all);
  if (action === 'resume') {
    const held = all.filter(({ holds }) => holds.length > 0);
    const arePaused = held.every(({ holds }) => holds.every(({ kind }) => kind === 'paused'));
    return arePaused ? names(held) : [onlyOf(names(held), 'no policy is held')];
  }
  const owner = checkpoint && ownerOf(checkpoint, all);
  if (owner) return [owner];
  if (action === 'promote') {
    return [onlyOf(names(all.filter(({ candidate }) => candidate)), 'no policy has a candidate')];
  }
  const changed = all.filter(({ live, candidate }) => live !== BASE || candidate?.stage);
  const none = 'every policy serves its base model, so there is nothing to roll back';
  return [onlyOf(names(changed), none)];
}

/** A trained checkpoint is named for its policy. A proposed model is known while it is in play. */
function ownerOf(checkpoint: string, all: PolicyStatus[]): string | undefined {
  if (checkpoint === BASE) return undefined;
  const stem = checkpoint.replace(/-\d+$/, '');
  if (isScopePolicy(stem)) return stem;
  return all.find(
    ({ name, live, candidate }) =>
      name === stem || live === checkpoint || candidate?.checkpoint === checkpoint,
  )?.name;
}

export function onlyOf(policies: string[], ifNone: string): string {
  if (policies.length === 1) return policies[0]!;
  throw new InputError(
    policies.length === 0 ? ifNone : `this could mean ${policies.join(' or ')}: give --policy`,
  );
}
