// An analyst's result: read within bounds, and written as CSV.

/** Each value is ClickHouse's own text, so no integer is rounded and no `nan` is lost. */
export const RESULT_FORMAT = 'JSONCompactStringsEachRowWithNamesAndTypes';
const NULL = 'ᴺᵁᴸᴸ';

export const MOST_CHARACTERS = 20_000_000;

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
  body: ReadableStream<Uint8Array>,
  most = MOST_CHARACTERS,
): Promise<Result> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let text = '';
  while (text.length <= most) {
    const { done, value } = await reader.read();
    if (done) return { content: tableIn(text) ?? text, isCut: false };
    text += decoder.decode(value, { stream: true });
  }
  await reader.cancel();
  return { content: tableIn(text.slice(0, text.lastIndexOf('\n') + 1)) ?? text, isCut: true };
}

function tableIn(text: string): Table | null {
  let lines: unknown[];
  try {
    // A blank line comes before the totals.
    lines = text.split('\n').flatMap((line) => (line === '' ? [] : [JSON.parse(line) as unknown]));
  } catch {
    return null;
  }
  if (lines.length < 2 || !lines.every(isRow)) return null;
  const [names, types, ...rows] = lines as [string[], string[], ...string[][]];
  if (!types.every((type) => /^[A-Z]\w+(\(.*\))?$/s.test(type))) return null;
  return {
    columns: names.map((name, index) => ({
      name,
      type: types[index]!,
      isNumber: NUMBER.test(types[index]!),
    })),
    rows: rows.map((row) => row.map((value) => (value === NULL ? null : value))),
  };
}

const NUMBER = /^(LowCardinality\()?(Nullable\()?(U?Int\d|B?Float|Decimal)/;

const isRow = (line: unknown): boolean =>
  Array.isArray(line) && line.every((value) => typeof value === 'string');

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
