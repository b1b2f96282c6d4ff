import type { ClickHouseClient } from '@clickhouse/client';
import { prefixOf } from '../access/ids.js';
import { select } from '../warehouse/select.js';
import { hashSql, type Kind } from './hashes.js';
import { NAMING } from './survey.js';

const namesIn = (tables: string[], column: string, where: string): string =>
  tables
    .map((table) => `SELECT DISTINCT assumeNotNull(${column}) AS name FROM ${table} WHERE ${where}`)
    .join(' UNION DISTINCT ');

const ANCESTOR = `arrayStringConcat(arraySlice(splitByChar('/', name), 1, depth), '/')`;

const SCOPES_BELOW = `
  SELECT name FROM (${namesIn([...NAMING, 'raw_conventions'], 'scope', 'scope IS NOT NULL')})
  WHERE arrayExists(
    depth -> ${hashSql('scope', ANCESTOR)} = {subject:String}, range(1, countSubstrings(name, '/') + 1))
  ORDER BY name`;

const PREFIX_LENGTH = prefixOf('').length;

const PREFIXED = `SELECT name FROM (${namesIn(
  NAMING,
  'conversation_id',
  `match(conversation_id, '^[0-9a-f]{${PREFIX_LENGTH - 1}}:')
   AND ${hashSql('conversation', `substring(conversation_id, ${PREFIX_LENGTH + 1})`)} = {subject:String}`,
)}) ORDER BY name`;

/**
 * What whoever names a subject may mean as well: the scopes below a scope, and the conversations that
 * keys with a scope sent under an id. A deletion cannot be undone, so they are only pointed out.
 */
export async function relatedTo(
  client: ClickHouseClient,
  kind: Kind,
  subject: string,
): Promise<string[]> {
  if (kind === 'user') return [];
  const query = kind === 'scope' ? SCOPES_BELOW : PREFIXED;
  return (await select<{ name: string }>(client, query, { subject })).map(({ name }) => name);
}
