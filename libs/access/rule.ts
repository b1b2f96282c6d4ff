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
