// The tables whose rows belong to no one conversation. They are small, and are read back as records,
// so that deleting them and keeping them from a replay follow one rule: `Tombstones.covers`.
import type { ClickHouseClient } from '@clickhouse/client';
import { keySql } from '../warehouse/deleting.js';
import type { Memory } from './tombstones.js';

/** By table, the columns that make a `Memory`. */
export const MEMORIES = {
  raw_conventions: `'convention' AS type, id, scope, examples, toUnixTimestamp64Milli(derived_at) AS derived_at`,
  raw_convention_marks: `'convention_marked' AS type, scope`,
  raw_taste_models: `'taste_model' AS type, policy`,
  raw_dead_letters: `'dead_letter' AS type, key, cause, bytes_base64`,
};

export type MemoryTable = keyof typeof MEMORIES;

/** The columns that tell one of their rows from another. */
export const ORIGIN = 'log_partition, log_offset, log_time';

type Row = Memory & { origin: string; time: number; bytes_base64?: string };

/** The keys, under `ORIGIN`, of the rows that pass the test. */
export async function findMemories(
  client: ClickHouseClient,
  table: MemoryTable,
  test: (memory: Memory, time: number) => boolean,
): Promise<string[]> {
  const result = await client.query({
    query: `SELECT ${keySql(ORIGIN)} AS origin, toUnixTimestamp64Milli(log_time) AS time,
      ${MEMORIES[table]} FROM ${table}`,
    format: 'JSONEachRow',
  });
  const found = new Set<string>();
  for await (const rows of result.stream()) {
    for (const row of rows.map((one) => one.json<Row>())) {
      if (row.type === 'dead_letter') row.bytes = Buffer.from(row.bytes_base64!, 'base64');
      if (test(row, row.time)) found.add(row.origin);
    }
  }
  return [...found];
}
