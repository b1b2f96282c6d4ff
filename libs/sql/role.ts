import type { WarehouseSettings } from '../warehouse/settings.js';
import { limitsOf, type SqlSettings } from './settings.js';

export const readerRole = (database: string): string => `${database}_reader`;

/**
 * A role for analysts who connect to a ClickHouse server themselves, with the limits of `/sql`. A
 * view runs with its reader's rights, so the grant covers the tables too. `readonly = 2` lets
 * clients choose other settings, and MIN keeps them from 0, which is no limit.
 */
export function roleStatements(
  { database, cluster }: Pick<WarehouseSettings, 'database' | 'cluster'>,
  sql: SqlSettings,
): string[] {
  const role = readerRole(database);
  const everywhere = cluster ? ` ON CLUSTER '${cluster}'` : '';
  const limits = Object.entries(limitsOf(sql))
    .filter(([, limit]) => limit > 0)
    .map(([name, limit]) => `${name} = ${limit} MIN 1 MAX ${limit}`);
  return [
    `CREATE ROLE IF NOT EXISTS ${role}${everywhere}`,
    `ALTER ROLE ${role}${everywhere} SETTINGS\n    ${['readonly = 2', ...limits].join(',\n    ')}`,
    `GRANT${everywhere} SELECT ON ${database}.* TO ${role}`,
  ];
}
