import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client';

/** The rows of one of the project's own queries. Values go in as `{name:Type}` parameters. */
export async function select<Row>(
  client: ClickHouseClient,
  query: string,
  query_params?: Record<string, unknown>,
  clickhouse_settings?: ClickHouseSettings,
): Promise<Row[]> {
  const format = 'JSONEachRow';
  const result = await client.query({ query, query_params, clickhouse_settings, format });
  return result.json<Row>();
}
