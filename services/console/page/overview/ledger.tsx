import type { ReactNode } from 'react';
import { countOf } from '../../../../libs/console/ledger.js';
import { STATUSES, type LedgerRow } from '../../../../libs/console/queries.js';
import { foldScopes, parentOf } from '../../../../libs/console/scope-policies.js';
import { EXCLUSIONS } from '../../../../libs/history/exclusions.js';
import { capitalized, whole } from '../format.js';
import { useLedger } from '../live.js';
import { hrefOf } from '../location.js';
import { Note, Panel } from '../parts/layout.js';
import { Name, Sentence } from '../parts/marks.js';
import { Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';

export function Ledger({ policies }: { policies: string[] }): ReactNode {
  return (
    <Panel title="Ledger" note="Each episode stands here once.">
      <Loaded from={useLedger()}>
        {(rows) => {
          const ledger = foldScopes(rows);
          const names = [...new Set([...policies, ...ledger.map(({ policy }) => policy)])];
          return (
            <>
              <DataTable label="Ledger" rows={names} columns={columnsOf(ledger)} />
              <Exclusions rows={ledger.filter(({ status }) => status === 'excluded')} />
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

const columnsOf = (ledger: LedgerRow[]): Column<string>[] => [
  {
    title: 'Policy',
    cell: (policy) =>
      parentOf(policy) === null ? (
        <Name>{policy}</Name>
      ) : (
        <a href={hrefOf('scopes', { search: `${parentOf(policy)}@` })}>
          <Name>{policy}</Name>
        </a>
      ),
  },
  ...STATUSES.map((status): Column<string> => ({
    title: capitalized(status),
    kind: 'number',
    cell(policy) {
      const count = countOf(ledger, policy, status);
      // Only closed episodes are listed, and of one policy.
      if (count === 0 || status === 'pending' || parentOf(policy) !== null) return whole(count);
      return <a href={hrefOf('episodes', { policy, status })}>{whole(count)}</a>;
    },
  })),
  { title: 'Total', kind: 'number', cell: (policy) => whole(countOf(ledger, policy)) },
];

function Exclusions({ rows }: { rows: LedgerRow[] }): ReactNode {
  if (rows.length === 0) return null;
  return (
    <DataTable
      label="Exclusions"
      rows={rows}
      columns={[
        { title: 'Policy', cell: ({ policy }) => <Name>{policy}</Name> },
        {
          title: 'Excluded from training as',
          kind: 'prose',
          cell: ({ excluded_reason }) => (
            <>
              <bdi>{excluded_reason}</bdi>
              <Note>
                <Sentence>{EXCLUSIONS.get(excluded_reason!) ?? ''}</Sentence>
              </Note>
            </>
          ),
        },
        { title: 'Episodes', kind: 'number', cell: ({ episodes }) => whole(episodes) },
      ]}
    />
  );
}
