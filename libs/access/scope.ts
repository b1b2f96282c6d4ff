// What confines a key to its scope. A `scope` that is undefined is that of a caller with none.
import { hash } from 'node:crypto';
import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { MAX_ID_LENGTH } from '../events/conform.js';
import { checkPolicy } from '../events/input.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { Topics } from '../records/types.js';
import { configuredOf, isScopePolicy, scopePolicyName, SLUG_LENGTH } from '../scopes/names.js';

/** Answered with a 403, or with the rejection of one event. */
export class OutOfScope extends InputError {}

/** The scope to act in: the key's own, or else the one that was asked for. */
export function scopeWithin<Asked extends string | null | undefined>(
  scope: string | undefined,
  asked: Asked,
): string | Asked {
  if (scope === undefined) return asked;
  if (asked == null || asked === scope) return scope;
  throw new OutOfScope(`scope: the key is confined to ${quote(scope)}, got ${quote(asked)}`);
}

export const ownsPolicy = (scope: string | undefined, policy: string): boolean =>
  scope === undefined || policy === scopePolicyName(configuredOf(policy), scope);

/** Every scope is served by the configured policies, and may follow their releases. */
export const seesPolicy = (scope: string | undefined, policy: string): boolean =>
  !isScopePolicy(policy) || ownsPolicy(scope, policy);

export function seesRecord(
  scope: string | undefined,
  record: Topics['rewards' | 'checkpoints'],
): boolean {
  if (scope === undefined) return true;
  return record.type === 'reward' ? record.scope === scope : seesPolicy(scope, record.policy);
}

export const prefixOf = (scope: string): string =>
  `${hash('sha256', scope).slice(0, SLUG_LENGTH)}:`;

/**
 * Events, episodes and shared prompts are all named within their conversation. So a key that can
 * name only conversations under its scope's prefix can touch no other, on any gateway and with no
 * lookup. An id that has the prefix keeps it, as when a client hands back what the proxy told it.
 */
export function idWithin(scope: string, id: string): string {
  const prefix = prefixOf(scope);
  if (id.startsWith(prefix)) return id;
  return prefix + (prefix.length + id.length > MAX_ID_LENGTH ? hash('sha256', id) : id);
}

/** Throws an `InputError` for an event that names another scope, or a policy that is not for it. */
export function checkEvent(
  event: PackedEvent,
  scope: string | undefined,
  policies: ReadonlyMap<string, unknown>,
): void {
  const own = scopeWithin(scope, event.scope);
  checkPolicy(own === event.scope ? event : { ...event, scope: own }, policies);
}

/** The event as a key with that scope stores it. */
export function eventWithin<E extends PackedEvent>(scope: string | undefined, event: E): E {
  if (scope === undefined) return event;
  const own = { ...event, scope, conversation_id: idWithin(scope, event.conversation_id) };
  // A group shares a baseline, and a preference names its loser: both reach across conversations.
  if (own.type === 'inference' && own.group_id) own.group_id = idWithin(scope, own.group_id);
  const loser = own.attributes.over_conversation_id;
  if (loser) own.attributes = { ...own.attributes, over_conversation_id: idWithin(scope, loser) };
  return own;
}
