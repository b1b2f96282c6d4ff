// An analyst's result: read within bounds, and written as CSV.

/** Each value is ClickHouse's own text, so no integer is rounded and no `nan` is lost. */
export const RESULT_FORMAT = 'JSONCompactStringsEachRowWithNamesAndTypes';
const NULL = 'ᴺᵁᴸᴸ';

const MOST_CHARACTERS = 20_000_000;

export interface Table {
  columns: { name: string; type: string; isNumber: boolean }[];
  rows: (string | null)[][];
}

export interface Result {
  /** It is text if the query chose a format of its own. */
  content: Table | string;
  /** The rest was not read. */
  isCut: boolean;
}

export async function readResult(
  { body, headers }: Response,
  most = MOST_CHARACTERS,
): Promise<Result> {
  const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    text += part.value;
    if (text.length > most) await reader.cancel();
  }
  const isTable = headers.get('x-clickhouse-format') === RESULT_FORMAT;
  return { content: isTable ? tableIn(text) : text, isCut: text.length > most };
}

const NUMBER = /^(LowCardinality\()?(Nullable\()?(U?Int\d|B?Float|Decimal)/;

function tableIn(text: string): Table {
  // What follows the last line break is a row that was cut. A blank line comes before the totals.
  const lines = text
    .split('\n')
    .slice(0, -1)
    .filter((line) => line !== '');
  const [names = [], types = [], ...rows] = lines.map((line) => JSON.parse(line) as string[]);
  return {
    columns: types.map((type, index) => ({
      name: names[index]!,
      type,
      isNumber: NUMBER.test(type),
    })),
    rows: rows.map((row) => row.map((value) => (value === NULL ? null : value))),
  };
}

/** What a spreadsheet would take for a formula, also after it has trimmed the cell. */
const FORMULA = /^([\t\r\n]|[\s\p{C}]*[=+\-@＝＋－＠])/u;

/** An apostrophe keeps text from being run. Quotes alone do not. */
const textCell = (text: string): string =>
  `"${FORMULA.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;

/** With the mark by which spreadsheets know UTF-8. A null is an empty cell. */
export function csvOf({ columns, rows }: Table): string {
  const cell = (value: string | null, index: number): string => {
    if (value === null) return '';
    return columns[index]!.isNumber && Number.isFinite(Number(value)) ? value : textCell(value);
  };
  const lines = [columns.map(({ name }) => textCell(name)), ...rows.map((row) => row.map(cell))];
  return `\uFEFF${lines.map((cells) => `${cells.join(',')}\r\n`).join('')}`;
}
