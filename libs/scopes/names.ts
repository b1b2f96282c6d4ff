import { hash } from 'node:crypto';

export const SLUG_LENGTH = 20;

/**
 * The name of a scope's own policy. It is kept for ever, and names files and models, while a scope
 * is any text and may be a person. Hence the hash. Clients repeat this, so it can never change.
 */
export function scopePolicyName(parent: string, scope: string): string {
  return `${parent}@${hash('sha256', scope).slice(0, SLUG_LENGTH)}`;
}

/** No configured name has an `@`. */
export function isScopePolicy(policy: string): boolean {
  return policy.includes('@');
}

/** The policy itself or, for a scope's, its parent. */
export function configuredOf(policy: string): string {
  const at = policy.indexOf('@');
  return at < 0 ? policy : policy.slice(0, at);
}

/** SQL for the rows of the configured policy in the parameter `policy`, and those of its scopes. */
export const OF_POLICY = `(policy = {policy:String} OR startsWith(policy, concat({policy:String}, '@')))`;

/** In a metric's label, one policy's scopes all stand as `PARENT@*`. */
export function labelOf(name: string): string {
  return isScopePolicy(name) ? `${configuredOf(name)}@*` : name;
}
