import { readdirSync, readFileSync } from 'node:fs';
import { ClickHouseError, type ClickHouseClient } from '@clickhouse/client';
import { packagePath } from '../package/paths.js';
import { select } from './select.js';
import type { WarehouseSettings } from './settings.js';
import { connect } from './warehouse.js';

const FOLDER = 'schemas/clickhouse';

/** One may copy a whole table, and a retry would begin that again. */
const STATEMENT_TIMEOUT_MS = 24 * 3_600_000;

const LEDGER = `CREATE TABLE IF NOT EXISTS migrations (name String, applied_at DateTime DEFAULT now())
ENGINE = ReplacingMergeTree(applied_at)
ORDER BY name
SETTINGS fsync_after_insert = 1`;

type Layout = Pick<WarehouseSettings, 'database' | 'cluster'>;

const allMigrations = (): string[] =>
  readdirSync(packagePath(FOLDER))
    .filter((name) => name.endsWith('.sql'))
    .sort();

/** The numbered migrations that the database lacks. */
export async function pendingMigrations(client: ClickHouseClient): Promise<string[]> {
  const rows = await select<{ name: string }>(client, 'SELECT name FROM migrations').catch(
    (error: unknown) => {
      const absent = /^UNKNOWN_(DATABASE|TABLE)$/;
      if (error instanceof ClickHouseError && absent.test(error.type ?? '')) return [];
      throw error;
    },
  );
  const [known, applied] = [allMigrations(), rows.map(({ name }) => name)];
  const unknown = applied.find((name) => !known.includes(name));
  if (unknown) throw new Error(`a newer onpolicy migrated it (${unknown}); upgrade to read it`);
  return known.filter((name) => !applied.includes(name));
}

/**
 * Brings the database up to date, and creates nothing when it is. ClickHouse has no transaction
 * over statements, so each must be safe to run twice.
 */
export async function migrate(settings: WarehouseSettings): Promise<void> {
  const outside = connect({ ...settings, database: undefined });
  const client = connect(settings, STATEMENT_TIMEOUT_MS);
  try {
    const pending = await pendingMigrations(client);
    if (pending.length === 0) return;
    const exists = await select<{ result: number }>(
      outside,
      `EXISTS DATABASE ${settings.database}`,
    );
    if (!exists[0]?.result) await outside.command({ query: createDatabase(settings) });
    for (const query of statementsOf(pending, settings)) await client.command({ query });
  } finally {
    await Promise.all([outside.close(), client.close()]);
  }
}

/** What an administrator runs, so that onpolicy itself needs to create nothing. */
export function setupStatements(layout: Layout): string[] {
  return [
    createDatabase(layout),
    `USE ${layout.database}`,
    ...statementsOf(allMigrations(), layout),
  ];
}

function createDatabase({ database, cluster }: Layout): string {
  return `CREATE DATABASE IF NOT EXISTS ${database}${cluster ? ` ON CLUSTER '${cluster}'` : ''}`;
}

function statementsOf(names: string[], { cluster }: Layout): string[] {
  const statements = names.flatMap((name) => [
    ...readFileSync(packagePath(FOLDER, name), 'utf8').split(/;\s*$/m),
    `INSERT INTO migrations (name) SELECT '${name}'`,
  ]);
  return [LEDGER, ...statements]
    .map((statement) => statement.trim())
    .filter((statement) => statement !== '')
    .map((statement) => (cluster ? replicated(statement, cluster) : statement));
}

/** The server's own `default_replica_path` and `default_replica_name` place each table. */
function replicated(statement: string, cluster: string): string {
  return statement
    .replace(
      /^(CREATE TABLE IF NOT EXISTS|CREATE OR REPLACE VIEW|CREATE MATERIALIZED VIEW IF NOT EXISTS|ALTER TABLE) \w+/m,
      `$& ON CLUSTER '${cluster}'`,
    )
    .replace(/^ENGINE = /m, '$&Replicated');
}
