import { Table } from '@mantine/core';
import type { ReactNode } from 'react';

export interface Column<Row> {
  title: ReactNode;
  /** Numbers are aligned to the right, and only prose wraps. */
  kind?: 'number' | 'prose';
  sorted?: 'ascending' | 'descending';
  cell: (row: Row) => ReactNode;
}

interface DataTableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** For rows that move while one of them has the focus. */
  keyOf?: (row: Row) => string;
  isCurrent?: (row: Row) => boolean;
}

/** On a narrow screen it scrolls sideways by itself, and the page does not. */
export function DataTable<Row>(props: DataTableProps<Row>): ReactNode {
  const { label, columns, rows, keyOf, isCurrent } = props;
  return (
    <div className="scroller" role="group" aria-label={label} tabIndex={0}>
      <Table aria-label={label} verticalSpacing={6}>
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ title, kind, sorted }, index) => (
              <Table.Th key={index} scope="col" data-kind={kind} aria-sort={sorted}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, place) => (
            <Table.Tr key={keyOf?.(row) ?? place} aria-current={isCurrent?.(row)}>
              {columns.map(({ cell, kind }, index) => (
                <Table.Td key={index} data-kind={kind}>
                  {cell(row) ?? '–'}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
