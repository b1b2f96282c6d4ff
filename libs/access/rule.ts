import { quote } from '../errors/spelling.js';
import { configuredOf, scopePolicyName } from '../scopes/names.js';

export const ROLES = ['emit', 'read', 'train', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** Who may call a route. */
export interface Rule {
  /** It asks for no key at all. */
  open?: boolean;
  /** Any one of them will do, and so will `admin`. */
  roles: readonly Role[];
  /**
   * A key with a scope is refused, unless the handler `confines` what it does to that scope, or
   * the path names that scope's `own_policy`.
   */
  scoped?: 'confines' | 'own_policy';
}

/** The rule of a route that declares none. */
export const ADMIN_ONLY: Rule = { roles: ['admin'] };

/** What a key permits. */
export interface Grant {
  name: string;
  roles: readonly Role[];
  scope?: string;
}

export const hasRole = ({ roles }: Grant, wanted: readonly Role[]): boolean =>
  roles.some((role) => role === 'admin' || wanted.includes(role));

/** Null if the key may call the route. `policy` is the one that the route's path names. */
export function whyForbidden(grant: Grant, rule: Rule, policy?: string): string | null {
  const { name, roles, scope } = grant;
  if (!hasRole(grant, rule.roles)) {
    return `this needs the role ${rule.roles.join(' or ')}, and the key ${name} has ${roles.join(', ')}`;
  }
  if (scope === undefined || rule.scoped === 'confines') return null;
  const confined = `the key ${name} is confined to the scope ${quote(scope)}`;
  if (!rule.scoped || policy === undefined) return `this needs a key with no scope; ${confined}`;
  const own = scopePolicyName(configuredOf(policy), scope);
  return policy === own ? null : `${confined}, whose policy is ${own}`;
}
