import { z } from 'zod';
import { duration } from '../config/duration.js';
import { ENGINE_READERS } from '../warehouse/settings.js';

const MIB = 2 ** 20;

/** The limits of `/sql`, under ClickHouse's own names. */
export const sqlSettings = z.strictObject({
  max_execution_time: duration
    .refine((ms) => ms >= 1000 && ms <= 600_000, 'must be from 1s to 10m')
    .prefault('60s'),
  max_memory_usage: z
    .int()
    .min(16 * MIB)
    .default(2048 * MIB),
  max_result_bytes: z
    .int()
    .min(MIB)
    .default(256 * MIB),
  max_result_rows: z.int().min(1).optional(),
  max_concurrent_queries: z.int().min(1).max(ENGINE_READERS).default(4),
});

export type SqlSettings = z.output<typeof sqlSettings>;

/** What one query may use, as ClickHouse's settings. To ClickHouse, 0 is no limit. */
export function limitsOf(settings: SqlSettings): Record<string, number> {
  const { max_execution_time, max_memory_usage, max_result_bytes, max_result_rows = 0 } = settings;
  const seconds = max_execution_time / 1000;
  return { max_execution_time: seconds, max_memory_usage, max_result_bytes, max_result_rows };
}
