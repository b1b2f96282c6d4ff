// What confines a key to its scope. A `scope` that is undefined is that of a caller with none.
import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { checkPolicy } from '../events/input.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { Topics } from '../records/types.js';
import { configuredOf, isScopePolicy, scopePolicyName } from '../scopes/names.js';
import { idWithin, prefixOf } from './ids.js';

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

/** What the key may read of a stream's record. A shared policy's examples may be any scope's. */
export function recordWithin<R extends Topics['rewards' | 'checkpoints']>(
  scope: string | undefined,
  record: R,
): R | null {
  if (scope === undefined) return record;
  if (record.type === 'reward') return record.scope === scope ? record : null;
  if (ownsPolicy(scope, record.policy)) return record;
  if (isScopePolicy(record.policy)) return null;
  if (!('examples' in record)) return record;
  const prefix = prefixOf(scope);
  const examples = record.examples.filter((one) => one.conversation_id.startsWith(prefix));
  return { ...record, examples };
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
