// The settings and formats that a query may choose.
import { notAllowed, notReadOnly } from './errors.js';
import { is, isName, outermost, type Token } from './tokens.js';

/** They shape the result and lift no limit. None changes what a view means, as `join_use_nulls` does. */
const FREE = [
  'output_format_(arrow|csv|decimal|json|markdown|parquet|pretty|sql_insert|tsv)_\\w+',
  'format_csv_delimiter|format_(csv|tsv)_null_representation|date_time_(in|out)put_format',
  'cast_string_to_dynamic_use_inference|max_block_size',
].join('|');
const IS_FREE = new RegExp(`^(${FREE})$`);

/** The rest read or write a schema, a template or a registry. */
const FORMATS =
  /^((CSV|TSV|TabSeparated|JSON|Pretty|RowBinary|Raw|CustomSeparated|LineAsString)\w*|Arrow|ArrowStream|Avro|BSONEachRow|Buffers|GeoJSON|Hash|Markdown|MD|MsgPack|MySQLWire|Native|NDJSON|Npy|Null|ODBCDriver2|ORC|Parquet|PNG|PostgreSQLWire|Prometheus|SQLInsert|TSKV|Values|Vertical|XML)$/i;

type Limits = Record<string, number>;
type Setting = [name: string, value: string];

/** For `system.settings`, where clickhouse-connect looks before it sends one. */
export const changeablePattern = (limits: Limits): string =>
  `^(${[FREE, ...Object.keys(limits)].join('|')})$`;

/**
 * The limits, and what the URL and the statement choose. `readonly` lets a statement repeat a
 * setting but not change it, so it is given those of its outermost SETTINGS from the start.
 */
export function chooseSettings(
  limits: Limits,
  inUrl: Setting[],
  tokens: Token[],
): Record<string, string | number> {
  // Without its brackets a statement can read differently, so what is chosen is checked for itself.
  const chosen = settingsIn(outermost(tokens));
  for (const setting of [...settingsIn(tokens), ...chosen]) {
    const fault = faultIn(setting, limits);
    if (fault) throw notReadOnly(fault);
  }
  // Clients put their own defaults in the URL, and must not be refused for those.
  const asked = inUrl.filter((setting) => !faultIn(setting, limits));
  return { ...limits, ...Object.fromEntries([...asked, ...chosen]) };
}

function faultIn([name, value]: Setting, limits: Limits): string | undefined {
  if (IS_FREE.test(name)) return undefined;
  if (!Object.hasOwn(limits, name)) return `the setting ${name} cannot be changed`;
  if (!/^\d+(\.\d+)?$/.test(value)) return `${name} must be a plain number`;
  const limit = limits[name];
  // ClickHouse rounds a time to microseconds, and 0 is no limit.
  if (!limit || (Number(value) >= 0.001 && Number(value) <= limit)) return undefined;
  return `${name} can be lowered but not lifted: it is ${limit}`;
}

/** `readonly` does not stop `= DEFAULT`, so no list may be left half read. */
function settingsIn(tokens: Token[]): Setting[] {
  return tokens.flatMap((token, at) =>
    is(token, 'SETTINGS') && isName(tokens[at + 1]) && is(tokens[at + 2], '=', '.')
      ? settingsFrom(tokens, at + 1)
      : [],
  );
}

function settingsFrom(tokens: Token[], first: number): Setting[] {
  const settings: Setting[] = [];
  for (let start = first; ;) {
    const [name, equals, value] = tokens.slice(start, start + 3);
    let end = start + 3;
    if (is(tokens[end], '.')) end += /^\d+$/.test(tokens[end + 1]?.text ?? '') ? 2 : 1;
    const next = tokens[end];
    const isOver = !next || next.kind === 'word' || is(next, ',', ')');
    if (!is(equals, '=') || !value || value.kind === 'mark' || !isOver) {
      throw notReadOnly(`the setting ${name?.text} can be only a plain number or string`);
    }
    const text = tokens.slice(start + 2, end).map((part) => part.text);
    settings.push([name!.text, unescaped(text.join(''))]);
    if (!is(next, ',')) return settings;
    start = end + 1;
  }
}

const ESCAPES: Partial<Record<string, string>> = { t: '\t', n: '\n', r: '\r' };
const unescaped = (text: string): string =>
  text.replace(/\\(.)/gs, (_, character: string) => ESCAPES[character] ?? character);

/** That of the FORMAT clause, else the default. */
export function chooseFormat(tokens: Token[], byDefault: string): string {
  const outer = outermost(tokens);
  const named = outer.findLast(
    (token, at) =>
      is(outer[at - 1], 'FORMAT') &&
      isName(token) &&
      (at === outer.length - 1 || is(outer[at + 1], 'SETTINGS')),
  );
  const format = named?.text ?? byDefault;
  if (FORMATS.test(format)) return format;
  throw notAllowed(`the format ${format}`, 'it is unknown, or needs a file');
}
