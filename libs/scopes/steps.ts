import type { Policy } from '../config/config.js';

/** What a policy can learn for each scope, by the setting that turns it on. */
export const STEPS = ['conventions', 'taste', 'scope_adapters'] as const;

export type Step = (typeof STEPS)[number];

/** For a policy's status, which says nothing while all are off. */
export function stepsOf(policy: Policy): { per_scope?: Step[] } {
  const steps = STEPS.filter((step) => policy[step]);
  return steps.length > 0 ? { per_scope: steps } : {};
}
