import type { ClickHouseClient } from '@clickhouse/client';
import { z } from 'zod';
import type { Policy } from '../config/config.js';
import type { TasteModel } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { paysForTaste } from './settings.js';

export const tasteRequest = z.strictObject({
  policy: z.string().optional(),
  scope: z.string().min(1).optional(),
});

export type Learned = Pick<
  TasteModel,
  | 'labels'
  | 'pairs'
  | 'doubted'
  | 'raters'
  | 'unreliable_raters'
  | 'held_out'
  | 'auc'
  | 'pooled_auc'
>;

/** The answer to `GET /v1/taste`, for one policy. All but `scopes` is null until the first fit. */
export interface TasteReport {
  policy: string;
  /** Whether the policy's reward has the term. */
  in_reward: boolean;
  version: string | null;
  fitted_at: string | null;
  /** Null, too, where one scope was asked for. */
  total: Learned | null;
  scopes: (Learned & { scope: string })[];
}

type Row = Learned & { policy: string; scope: string | null; version: string; fitted_at: string };

/** Of those `policies` that learn a taste. */
export async function reportTaste(
  client: ClickHouseClient,
  policies: Policy[],
  only?: string,
): Promise<TasteReport[]> {
  const rows = await select<Row>(
    client,
    `SELECT * FROM taste_models WHERE {only:String} = '' OR scope IS NULL OR scope = {only:String}
     ORDER BY labels DESC, scope`,
    { only: only ?? '' },
    { date_time_output_format: 'iso' },
  );
  const reports = new Map<string, TasteReport>();
  for (const { name: policy, reward } of policies) {
    const unfitted = { version: null, fitted_at: null, total: null, scopes: [] };
    reports.set(policy, { policy, in_reward: paysForTaste(reward), ...unfitted });
  }
  for (const { policy, scope, version, fitted_at, ...learned } of rows) {
    const report = reports.get(policy);
    if (!report) continue;
    if (scope !== null) report.scopes.push({ scope, ...learned });
    else Object.assign(report, { version, fitted_at, total: only === undefined ? learned : null });
  }
  return [...reports.values()];
}
