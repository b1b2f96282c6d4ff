import { Button, Group, Text } from '@mantine/core';
import { Download } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { csvOf, readResult, RESULT_FORMAT, type Table } from '../../../../libs/console/result.js';
import { whole } from '../format.js';
import { sql } from '../gateway.js';
import { useOnce } from '../live.js';
import { Note, Panel, Verbatim } from '../parts/layout.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';

const PAGE_ROWS = 100;

/** A browser is slow to lay out more. The CSV has each cell whole. */
const SHOWN_CHARACTERS = { cell: 500, text: 200_000 };

const clipped = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most)}…` : text;

export function ResultPanel({ query }: { query: string }): ReactNode {
  const answer = useOnce(['sql', query], async (signal) => {
    const began = performance.now();
    const result = await readResult(await sql(query, RESULT_FORMAT, signal));
    return { ...result, tookMs: Math.round(performance.now() - began) };
  });
  const { content, tookMs } = answer.data ?? {};
  const aside = typeof content === 'object' && (
    <>
      <Text size="xs" c="dimmed" role="status">
        {whole(content.rows.length)} {content.rows.length === 1 ? 'row' : 'rows'} in{' '}
        {whole(tookMs!)} ms
      </Text>
      <Button
        size="xs"
        variant="default"
        leftSection={<Download size={14} />}
        onClick={() => download(content)}
      >
        Download CSV
      </Button>
    </>
  );
  return (
    <Panel title="Result" aside={aside}>
      <Loaded from={answer}>
        {({ content, isCut }) => (
          <>
            {isCut && (
              <Notice tone="warn">
                The result is too long for a browser, so this and the CSV are only its start.{' '}
                <code>onpolicy sql</code> gives all of it.
              </Notice>
            )}
            {typeof content === 'string' ? (
              <Verbatim label="Output">{clipped(content, SHOWN_CHARACTERS.text)}</Verbatim>
            ) : (
              <Rows of={content} />
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Rows({ of: { columns, rows } }: { of: Table }): ReactNode {
  const [first, setFirst] = useState(0);
  if (rows.length === 0) return <Empty>No row matches.</Empty>;
  const end = Math.min(first + PAGE_ROWS, rows.length);
  const shown = columns.map(({ name, type, isNumber }, index): Column<Table['rows'][number]> => ({
    title: <bdi title={type}>{name}</bdi>,
    kind: isNumber ? 'number' : undefined,
    cell: ({ [index]: value }) =>
      value == null ? (
        <Note>NULL</Note>
      ) : (
        <div className="cell">{clipped(value, SHOWN_CHARACTERS.cell)}</div>
      ),
  }));
  return (
    <>
      <DataTable label="Result" rows={rows.slice(first, end)} columns={shown} />
      {rows.length > PAGE_ROWS && (
        <Group justify="end" gap="xs">
          <Note>
            Rows {whole(first + 1)} to {whole(end)}
          </Note>
          <Button
            size="xs"
            variant="default"
            disabled={first === 0}
            onClick={() => setFirst(first - PAGE_ROWS)}
          >
            Previous
          </Button>
          <Button
            size="xs"
            variant="default"
            disabled={end === rows.length}
            onClick={() => setFirst(end)}
          >
            Next
          </Button>
        </Group>
      )}
    </>
  );
}

function download(table: Table): void {
  const href = URL.createObjectURL(new Blob([csvOf(table)], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: 'onpolicy.csv' }).click();
  // Some browsers begin to read it only after this turn.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
