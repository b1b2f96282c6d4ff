import { hashKey, newKey } from '../libs/access/keys.js';
import type { Role } from '../libs/access/rule.js';

export const bearer = (key: string): Record<string, string> => ({ authorization: `Bearer ${key}` });

/** A new key for each grant, and the settings that let them in. */
export function keysFor<Name extends string>(
  grants: Record<Name, { roles: Role[]; scope?: string }>,
) {
  const names = Object.keys(grants) as Name[];
  const keys = Object.fromEntries(names.map((name) => [name, newKey()])) as Record<Name, string>;
  const stored = names.map(
    (name) => [name, { ...grants[name], hash: hashKey(keys[name]) }] as const,
  );
  return { keys, access: { keys: Object.fromEntries(stored) } };
}
