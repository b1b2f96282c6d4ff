// The views as migration 0002 defined them, which merge all of history for each answer.
import { readFileSync } from 'node:fs';
import type { ClickHouseClient } from '@clickhouse/client';
import { packagePath } from '../../../libs/package/paths.js';

const REDEFINED = /\b(VIEW|FROM) (episodes|checkpoint_metrics|ledger)\b/g;

export const asReleased = (sql: string): string => sql.replace(REDEFINED, '$1 released_$2');

export async function createReleasedViews(client: ClickHouseClient): Promise<void> {
  const sql = readFileSync(packagePath('schemas/clickhouse/0002_views.sql'), 'utf8');
  for (const query of asReleased(sql).split(/;\s*$/m)) {
    if (query.includes('VIEW released_')) await client.command({ query });
  }
}

/** Whether `found` has all that `expected` has. Sums in another order differ in their last digits. */
export function agrees(found: unknown, expected: unknown): boolean {
  if (typeof found === 'number' && typeof expected === 'number') {
    return Math.abs(found - expected) <= 1e-9 * Math.max(1, Math.abs(expected));
  }
  if (!(found instanceof Object && expected instanceof Object)) return found === expected;
  if (Array.isArray(found) && found.length !== (expected as unknown[]).length) return false;
  return Object.entries(expected).every(([key, value]) => agrees(Reflect.get(found, key), value));
}
