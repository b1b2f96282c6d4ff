import { sum } from '../stats/sum.js';
import type { LedgerRow } from './queries.js';
import { parentOf } from './scope-policies.js';

export function countOf(ledger: LedgerRow[], policy: string, status?: string): number {
  const rows = ledger.filter(
    (row) => row.policy === policy && row.status === (status ?? row.status),
  );
  return sum(rows.map(({ episodes }) => episodes));
}

/** A policy that has left the configuration keeps its episodes. Scopes' policies are left out. */
export function policiesIn(configured: { name: string }[], ledger: LedgerRow[]): string[] {
  const seen = ledger.map((row) => row.policy).filter((name) => parentOf(name) === null);
  return [...new Set([...configured.map(({ name }) => name), ...seen])];
}

/** By their batches, which are known without the warehouse, and then by their episodes. */
export function busiestFirst(
  configured: { name: string; batches: number }[],
  ledger: LedgerRow[],
): string[] {
  const batchesOf = (policy: string): number =>
    configured.find(({ name }) => name === policy)?.batches ?? 0;
  return policiesIn(configured, ledger).sort(
    (a, b) => batchesOf(b) - batchesOf(a) || countOf(ledger, b) - countOf(ledger, a),
  );
}
