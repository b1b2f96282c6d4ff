import { Button, Group, TextInput, UnstyledButton } from '@mantine/core';
import { ArrowDown, ArrowUp, ArrowUpDown, Search } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  bestGainOf,
  keyOf,
  listScopes,
  nameOf,
  servedOf,
} from '../../../../libs/console/scopes.js';
import type { Order, ScopeRow } from '../../../../libs/console/scopes.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import type { Step } from '../../../../libs/scopes/steps.js';
import { counted } from '../../../../libs/text/numbers.js';
import { whole } from '../format.js';
import { useScopes } from '../live.js';
import { go, hrefOf, type Params } from '../location.js';
import { useDraft } from '../parts/draft.js';
import { Note, Panel } from '../parts/layout.js';
import { Name } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { AdapterTags, GainFigure } from './figures.js';

const NOTE =
  'Gains are in reward, with 95% intervals: a convention’s over going without it, and an adapter’s over the shared checkpoint.';

export function ScopeList(props: {
  policies: PolicyStatus[];
  steps: Step[];
  params: Params;
}): ReactNode {
  const { policies, steps, params } = props;
  return (
    <Panel title="Learned and gained" note={NOTE}>
      <Finder params={params} />
      <Loaded from={useScopes(policies)}>
        {(all) => {
          if (all.length === 0) {
            return (
              <Empty>
                No scope has learned anything yet. Each needs closed episodes that name it in{' '}
                <code>scope</code>.
              </Empty>
            );
          }
          const { rows, matches, page, pages } = listScopes(all, params);
          if (matches === 0) {
            return (
              <Empty>
                No scope matches. <a href={hrefOf('scopes')}>Clear the search</a>.
              </Empty>
            );
          }
          // A button that is truly disabled would drop the focus, at the last page.
          const turn = (label: string, to: number): ReactNode => (
            <Button
              size="xs"
              variant="default"
              data-disabled={to < 1 || to > pages}
              aria-disabled={to < 1 || to > pages}
              onClick={() =>
                go('scopes', { ...params, page: String(Math.min(Math.max(to, 1), pages)) })
              }
            >
              {label}
            </Button>
          );
          return (
            <>
              <DataTable
                label="Scopes"
                rows={rows}
                columns={columnsOf(steps, params, all)}
                keyOf={keyOf}
              />
              <Group justify="space-between">
                <div role="status">
                  <Note>
                    {counted(matches, 'scope')}
                    {pages > 1 && `, page ${page} of ${pages}`}.
                  </Note>
                </div>
                {pages > 1 && (
                  <Group gap="xs">
                    {turn('Previous', page - 1)}
                    {turn('Next', page + 1)}
                  </Group>
                )}
              </Group>
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function Finder({ params }: { params: Params }): ReactNode {
  const [search, setSearch] = useDraft(params.search ?? '');
  return (
    <form
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        go('scopes', { ...params, search, page: undefined });
      }}
    >
      <Group gap="xs" wrap="nowrap">
        <TextInput
          aria-label="Scope or policy"
          placeholder="Scope or policy"
          w={280}
          leftSection={<Search size={14} />}
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
        <Button type="submit" variant="default" flex="none">
          Search
        </Button>
      </Group>
    </form>
  );
}

const POLICY: Column<ScopeRow> = { title: 'Policy', cell: ({ policy }) => <Name>{policy}</Name> };

function columnsOf(steps: Step[], params: Params, all: ScopeRow[]): Column<ScopeRow>[] {
  const sortable = (title: string, order: Order): Omit<Column<ScopeRow>, 'cell'> => {
    const isChosen = params.order === order;
    const rises = (order === 'name') !== Boolean(params.reversed);
    const Icon = !isChosen ? ArrowUpDown : rises ? ArrowUp : ArrowDown;
    const reversed = isChosen && !params.reversed ? 'true' : undefined;
    return {
      title: (
        <UnstyledButton
          fz="inherit"
          mih={24}
          onClick={() => go('scopes', { ...params, order, reversed, page: undefined })}
        >
          {title} <Icon size={12} style={{ verticalAlign: -1 }} />
        </UnstyledButton>
      ),
      kind: order === 'name' ? undefined : 'number',
      sorted: !isChosen ? undefined : rises ? 'ascending' : 'descending',
    };
  };
  const ofStep: Record<Step, Column<ScopeRow>[]> = {
    conventions: [
      { ...sortable('Conventions', 'conventions'), cell: (row) => servedOf(row).length },
      {
        ...sortable('Best one’s gain', 'convention_gain'),
        cell(row) {
          const gain = bestGainOf(row);
          return gain && <GainFigure of={gain} />;
        },
      },
    ],
    taste: [
      { ...sortable('Labels', 'labels'), cell: ({ taste }) => taste && whole(taste.labels) },
      { ...sortable('AUC', 'auc'), cell: ({ taste }) => taste?.auc?.toFixed(3) },
      { title: 'Pooled AUC', kind: 'number', cell: ({ taste }) => taste?.pooled_auc?.toFixed(3) },
    ],
    scope_adapters: [
      { title: 'Adapter', cell: ({ adapter }) => adapter && <AdapterTags of={adapter} /> },
      {
        ...sortable('Adapter’s gain', 'adapter_gain'),
        cell: ({ adapter }) => adapter?.gain && <GainFigure of={adapter.gain} />,
      },
    ],
  };
  return [
    {
      ...sortable('Scope', 'name'),
      cell(row) {
        const which = { [row.scope === null ? 'adapter' : 'scope']: nameOf(row) };
        return (
          <a href={hrefOf('scopes', { ...params, policy: row.policy, ...which })}>
            <Name>{nameOf(row)}</Name>
          </a>
        );
      },
    },
    ...(all.some(({ policy }) => policy !== all[0]!.policy) ? [POLICY] : []),
    ...steps.flatMap((step) => ofStep[step]),
  ];
}
