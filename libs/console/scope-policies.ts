// A scope's own policy, `PARENT@SLUG`, among the configured ones. The page cannot import
// `libs/scopes/names.ts`, which needs Node's hashes.
import type { PolicyStatus } from '../operating/choice.js';
import type { ScopeAdapters } from '../scopes/overview.js';
import type { LedgerRow } from './queries.js';

/** Null for a configured policy. */
export const parentOf = (policy: string): string | null => /^(.*?)@/s.exec(policy)?.[1] ?? null;

/** A scope is also served checkpoints of its parent, whose record is there. */
export const ownerOf = (policy: string, checkpoint: string): string =>
  checkpoint.startsWith(`${policy}-`) ? policy : (parentOf(policy) ?? policy);

/** A parent's scopes stand together as `PARENT@*`, since there may be hundreds. */
export function foldScopes(ledger: LedgerRow[]): LedgerRow[] {
  const folded = new Map<string, LedgerRow>();
  for (const row of ledger) {
    const parent = parentOf(row.policy);
    const policy = parent === null ? row.policy : `${parent}@*`;
    const key = JSON.stringify([policy, row.status, row.excluded_reason]);
    folded.set(key, { ...row, policy, episodes: row.episodes + (folded.get(key)?.episodes ?? 0) });
  }
  return [...folded.values()];
}

export interface ShownPolicy extends PolicyStatus {
  /** Of a scope's policy: the checkpoint that serves while it has none of its own. */
  shared?: string;
  scope?: string | null;
}

/** It has its parent's settings, and a release of its own. */
export function scopeStatusOf(
  name: string,
  parent: PolicyStatus,
  { shared, scopes }: ScopeAdapters,
): ShownPolicy | undefined {
  const own = scopes.find(({ policy }) => policy === name);
  if (!own) return undefined;
  const { scope, live, phase, batches, candidate, waiting_for, holds, outage } = own;
  return {
    ...parent,
    ...{ name, scope, shared, live, phase, batches, candidate, waiting_for, holds, outage },
    live_url: live === shared ? parent.live_url : null,
    failure: null,
    halted: holds.find(({ kind }) => kind === 'halted')?.reason ?? null,
  };
}
