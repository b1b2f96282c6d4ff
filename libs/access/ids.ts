// The ids of a key that has a scope. The SDK loads this too.
import { hash } from 'node:crypto';
import { MAX_ID_LENGTH } from '../events/conform.js';
import { SLUG_LENGTH } from '../scopes/names.js';

export const prefixOf = (scope: string): string =>
  `${hash('sha256', scope).slice(0, SLUG_LENGTH)}:`;

/**
 * Events, episodes and shared prompts are all named within their conversation. So a key that can
 * name only conversations under its scope's prefix can touch no other, on any gateway and with no
 * lookup. An id that has the prefix keeps it, as when a client hands back what the proxy told it.
 */
export function idWithin(scope: string | undefined, id: string): string {
  if (scope === undefined) return id;
  const prefix = prefixOf(scope);
  if (id.startsWith(prefix)) return id;
  return prefix + (prefix.length + id.length > MAX_ID_LENGTH ? hash('sha256', id) : id);
}
