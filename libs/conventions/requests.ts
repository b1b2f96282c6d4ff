import { z } from 'zod';
import { MAX_ID_LENGTH } from '../events/conform.js';
import type { Stored } from './stored.js';

const id = z.string().min(1).max(MAX_ID_LENGTH);

export const listRequest = z.strictObject({
  policy: id.optional(),
  scope: id.optional(),
  deleted: z.enum(['true', 'false']).default('false'),
});

export const markRequest = z.strictObject({
  action: z.enum(['pin', 'unpin', 'delete']),
  reason: z.string().min(1).max(1000).default('no reason was given'),
});

export const selectionRequest = z.strictObject({
  scope: id,
  conversation_id: id,
  form: z.enum(['chat', 'completion']).default('chat'),
  path: z.string().min(1).max(4096).optional(),
  prompt: z.string().default(''),
});

/** What one scope has learned under one policy. */
export interface ScopeConventions {
  policy: string;
  scope: string;
  conventions: Stored[];
}

/** Takes them in the order of `readConventions`. */
export function byScope(conventions: readonly Stored[]): ScopeConventions[] {
  const scopes: ScopeConventions[] = [];
  for (const one of conventions) {
    const { policy, scope } = one;
    const last = scopes.at(-1);
    if (last?.policy === policy && last.scope === scope) last.conventions.push(one);
    else scopes.push({ policy, scope, conventions: [one] });
  }
  return scopes;
}
