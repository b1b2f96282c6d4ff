import { buffer } from 'node:stream/consumers';
import { ClickHouseError, type ClickHouseClient, type DataFormat } from '@clickhouse/client';
import { InputError } from '../errors/errors.js';
import { select } from './select.js';

const LIMITS = {
  max_execution_time: 60,
  max_memory_usage: String(2 * 1024 ** 3),
  max_result_bytes: String(256 * 1024 ** 2),
};

const READING = /^(\(|(SELECT|WITH|SHOW|DESCRIBE|EXISTS|EXPLAIN)\b)/;
const STRING_OR_IDENTIFIER = /'[^'\\]*(?:\\.[^'\\]*)*'|`[^`\\]*(?:\\.[^`\\]*)*`/gs;

/** What `readonly` lets through. A function can be passed by name, so the bare word is refused. */
const REACHING_OUT =
  /\b(INTO OUTFILE|file|catboostEvaluate|ai(Classify|Embed|Extract|Generate|Translate))\b/i;

const INERT_TABLE_FUNCTIONS = ['numbers', 'generate_series', 'generateSeries', 'values', 'format'];

/**
 * Runs one reading statement for an analyst, and returns the result as ClickHouse formats it.
 * The checks are made on ClickHouse's own rendering of its parse, which has no comments and one
 * way to quote, and it is that rendering which runs.
 */
export async function runReadOnly(
  client: ClickHouseClient,
  sql: string,
  defaultFormat = 'TabSeparated',
): Promise<Buffer> {
  if (sql.trim() === '') throw new InputError('the query is empty');
  if (!/^\w+$/.test(defaultFormat)) throw new InputError('the format must be one word');
  try {
    const [parsed] = await select<{ statement: string; table_functions: string[] }>(
      client,
      `SELECT formatQuerySingleLine({sql:String}) AS statement, groupArray(lower(name)) AS table_functions
       FROM system.table_functions WHERE name NOT IN {inert:Array(String)}`,
      { sql, inert: INERT_TABLE_FUNCTIONS },
    );
    const { statement, table_functions } = parsed!;
    const words = statement.replace(STRING_OR_IDENTIFIER, (quoted) =>
      /^`\w+`$/.test(quoted) ? quoted.slice(1, -1) : "''",
    );
    if (!READING.test(words)) throw new InputError('only a statement that reads is allowed');
    const called = [...words.matchAll(/\b(\w+)\(/g)].map(([, name]) => name!.toLowerCase());
    const refused =
      REACHING_OUT.exec(words)?.[0] ?? called.find((name) => table_functions.includes(name));
    if (refused)
      throw new InputError(`${refused} is not allowed: it reaches outside the warehouse`);

    const { stream } = await client.exec({
      query: statement,
      clickhouse_settings: {
        ...LIMITS,
        default_format: defaultFormat as DataFormat,
        readonly: '1',
      },
    });
    return await buffer(stream);
  } catch (error) {
    if (!(error instanceof ClickHouseError)) throw error;
    const message = error.message.replace(/:? *In scope SELECT formatQuerySingleLine.*/s, '');
    throw new InputError(
      `Code: ${error.code}. DB::Exception: ${message.trim()} (${error.type ?? ''})`,
    );
  }
}
