// Conventions go through the log to the warehouse, whose view folds them. The leader writes each
// `convention` and people each `convention_marked`, so neither can overwrite the other.
import type { ClickHouseClient } from '@clickhouse/client';
import type { Convention } from '../records/types.js';
import { select } from '../warehouse/select.js';

export const STATUSES = ['active', 'pinned', 'retired', 'deleted'] as const;

/** A row of the view `conventions`. */
export type Stored = Omit<Convention, 'type'> & {
  status: (typeof STATUSES)[number];
  mark_reason: string | null;
};

export const serves = ({ status }: Pick<Stored, 'status'>): boolean =>
  status === 'active' || status === 'pinned';

export interface Filter {
  policy?: string;
  scope?: string;
  id?: string;
}

/** By policy and scope, the best supported first. */
export function readConventions(client: ClickHouseClient, filter: Filter): Promise<Stored[]> {
  const given = (['policy', 'scope', 'id'] as const).filter((key) => filter[key] !== undefined);
  return select<Stored>(
    client,
    `SELECT * REPLACE (
       toUnixTimestamp64Milli(derived_at) AS derived_at, toUnixTimestamp64Milli(retired_at) AS retired_at)
     FROM conventions WHERE ${['true', ...given.map((key) => `${key} = {${key}:String}`)].join(' AND ')}
     ORDER BY policy, scope, corrected DESC, id`,
    Object.fromEntries(given.map((key) => [key, filter[key]])),
  );
}
