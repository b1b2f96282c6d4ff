// What ClickHouse's `readonly` mode lets through, and `/sql` does not.
import { SYSTEM_TABLES, type Catalog } from './catalog.js';
import { notAllowed, notReadOnly } from './errors.js';
import { is, isName, itemsAt, type Token } from './tokens.js';

const READING = ['(', 'SELECT', 'WITH', 'SHOW', 'DESCRIBE', 'EXISTS', 'EXPLAIN'];

const SHOWING =
  /^SHOW ((FULL|EXTENDED|TEMPORARY|CHANGED) )*(TABLES|DATABASES|COLUMNS|INDEXES|FUNCTIONS|ENGINES|MERGES|SETTINGS?|CREATE (TEMPORARY )?(TABLE|VIEW|DATABASE))\b/;

/** Each brings an expression into a column's declaration, after its name or an escape such as \n. */
const COLUMN_EXPRESSION =
  /(?<=[^a-z_]|\\.)(DEFAULT|MATERIALIZED|ALIAS|EPHEMERAL|TTL|CODEC|STATISTICS|SETTINGS)\b/i;

const SCALAR = /^(\d+|[-.]|NULL|true|false)$/;

/** Throws unless the statement only reads the warehouse. */
export function checkStatement(tokens: Token[], catalog: Catalog): void {
  if (!is(tokens[0], ...READING)) throw notReadOnly('only a statement that reads is allowed');
  if (is(tokens[0], 'SHOW')) checkShow(tokens);
  for (const [at, token] of tokens.entries()) {
    if (!isName(token)) continue;
    const next = tokens[at + 1];
    if (is(token, 'INTO') && is(next, 'OUTFILE')) throw notAllowed('INTO OUTFILE');
    if ((is(token, 'INSERT') && is(next, 'INTO')) || (is(token, 'PARALLEL') && is(next, 'WITH'))) {
      throw notReadOnly('only one statement, which reads, is allowed');
    }
    if (is(next, '(')) checkCall(tokens, at, catalog);
    if (is(token, 'APPLY')) checkFunction(is(next, '(') ? tokens[at + 2] : next, catalog);
    if (is(next, '.') && isName(tokens[at + 2])) {
      checkTable(token.text, tokens[at + 2]!.text, catalog);
    }
  }
}

function checkShow(tokens: Token[]): void {
  if (!SHOWING.test(tokens.map(({ text }) => text).join(' '))) {
    throw notAllowed('this kind of SHOW', 'it is about more than the schema');
  }
  // ClickHouse writes another query from the pattern and the names, and does not escape them all.
  if (tokens.some(({ text }) => text.includes("'")))
    throw notAllowed('a quote within SHOW', 'query system.columns');
}

function checkCall(tokens: Token[], at: number, catalog: Catalog): void {
  const { text } = tokens[at]!;
  const name = text.toLowerCase();
  checkFunction(tokens[at], catalog);
  if (catalog.refusedTableFunctions.has(name)) throw notAllowed(text);
  if (name === 'values') checkValues(itemsAt(tokens, at + 1));
  // After a comma, `readonly` refuses it.
  if (name === 'format' && is(tokens[at - 1], 'FROM', 'JOIN', 'TABLE')) {
    throw notAllowed('the table function format', 'it runs text as SQL');
  }
  if (catalog.higherOrder.has(name)) {
    const [first, ...rest] = itemsAt(tokens, at + 1);
    const [given, following] = first!.filter((token) => !is(token, '(', ')'));
    if (rest.length > 0 && (!following || is(following, 'AS'))) checkFunction(given, catalog);
  }
}

function checkFunction(token: Token | undefined, { refusedFunctions }: Catalog): void {
  if (isName(token) && refusedFunctions.has(token.text.toLowerCase())) throw notAllowed(token.text);
}

/** A first argument that comes to a string declares the columns, and may hide a call among them. */
function checkValues([first = [], ...rows]: Token[][]): void {
  if (rows.length === 0) return;
  const [head] = first;
  const isColumns =
    first.length === 1 && head!.kind === 'string' && !COLUMN_EXPRESSION.test(head!.text);
  const isScalar = first.every((token) => is(token, token.text) && SCALAR.test(token.text));
  const items = is(head, '(', '[') ? itemsAt(first, 0) : [];
  const isWhole = items.flat().length + items.length + 1 === first.length;
  const isRow = isWhole && (items.length > 1 || is(head, '['));
  if (!isColumns && !isScalar && !isRow) {
    throw notAllowed(
      'this first argument of values',
      "give a row, or names and types alone, as in 'a String, b Int8'",
    );
  }
}

/** Tokens do not tell a database and its table from an alias and its column. */
function checkTable(database: string, table: string, { refusedDatabases }: Catalog): void {
  if (refusedDatabases.has(database) || (database === 'system' && !SYSTEM_TABLES.has(table))) {
    throw notAllowed(
      `${database}.${table}`,
      `it is outside the warehouse. If ${database} is an alias, choose another`,
    );
  }
}
