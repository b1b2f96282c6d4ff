import { Button, Group, UnstyledButton } from '@mantine/core';
import { ArrowDown, ArrowUp, ArrowUpDown } from 'lucide-react';
import type { ReactNode } from 'react';
import { listingOf, MOST_PAGES } from '../../../../libs/console/listing.js';
import {
  listEpisodes,
  PAGE_EPISODES,
  type EpisodeRow,
  type Listing,
} from '../../../../libs/console/queries.js';
import { utc } from '../format.js';
import { useRows } from '../live.js';
import { go, hrefOf, type Params } from '../location.js';
import { Note, Page, Panel } from '../parts/layout.js';
import { CheckpointName, Name, Signed, STATUS_TONES, Tag } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { Episode } from './episode.js';
import { Filters, Finder } from './filters.js';

export function Episodes({ params }: { params: Params }): ReactNode {
  const { episode, conversation, ...listed } = params;
  if (episode !== undefined) {
    return <Episode id={episode} conversation={conversation} back={hrefOf('episodes', listed)} />;
  }
  return (
    <Page title="Episodes" aside={<Finder params={listed} />}>
      <Panel title="Closed episodes">
        <Filters params={listed} />
        <List params={listed} />
      </Panel>
    </Page>
  );
}

function List({ params }: { params: Params }): ReactNode {
  const listing = listingOf(params);
  const { order, pages, ...filters } = listing;
  const query = listEpisodes(listing);
  // While another order or more pages load, the table and the button that asked for them stay.
  const episodes = useRows<EpisodeRow>(query, undefined, JSON.stringify(filters));
  return (
    <Loaded from={episodes}>
      {(rows) => {
        if (rows.length === 0) return <NoEpisodes isFiltered={Object.keys(filters).length > 0} />;
        const hasMore = rows.length === pages * PAGE_EPISODES || episodes.isPlaceholderData;
        return (
          <>
            <DataTable
              label="Episodes"
              rows={rows}
              columns={columnsOf(params, order)}
              keyOf={(row) => JSON.stringify([row.conversation_id, row.episode_id])}
            />
            <Group justify="space-between">
              <Note>
                {hasMore ? `The first ${rows.length}.` : `All ${rows.length}.`}{' '}
                <a href={hrefOf('sql', { query: query.trim() })}>Open in SQL</a>
              </Note>
              {hasMore && pages < MOST_PAGES && (
                <Button
                  size="xs"
                  variant="default"
                  onClick={() => go('episodes', { ...params, pages: String(pages + 1) })}
                >
                  Show more
                </Button>
              )}
            </Group>
          </>
        );
      }}
    </Loaded>
  );
}

function NoEpisodes({ isFiltered }: { isFiltered: boolean }): ReactNode {
  return isFiltered ? (
    <Empty>
      No closed episode matches. <a href={hrefOf('episodes')}>Clear the filters</a>.
    </Empty>
  ) : (
    <Empty>
      No episode has closed yet. <a href={hrefOf('overview')}>The overview</a> shows how to send
      one.
    </Empty>
  );
}

function columnsOf(params: Params, order: Listing['order']): Column<EpisodeRow>[] {
  const sorter = (title: string, Icon: typeof ArrowDown, next?: Listing['order']): ReactNode => (
    <UnstyledButton
      fz="inherit"
      mih={24}
      onClick={() => go('episodes', { ...params, order: next, pages: undefined })}
    >
      {title} <Icon size={12} style={{ verticalAlign: -1 }} />
    </UnstyledButton>
  );
  const narrowed = (name: keyof Listing, value: string): ReactNode => (
    <a href={hrefOf('episodes', { ...params, [name]: value })}>
      <Name>{value}</Name>
    </a>
  );
  return [
    {
      title: 'Episode',
      cell: ({ episode_id: episode, conversation_id: conversation }) => (
        <a href={hrefOf('episodes', { ...params, conversation, episode })}>
          <Name>{episode}</Name>
        </a>
      ),
    },
    {
      title:
        order === 'best'
          ? sorter('Reward', ArrowDown, 'worst')
          : sorter('Reward', order === 'worst' ? ArrowUp : ArrowUpDown, 'best'),
      sorted: ({ best: 'descending', worst: 'ascending', newest: undefined } as const)[order!],
      kind: 'number',
      cell: ({ reward }) => <Signed value={reward} />,
    },
    {
      title: 'Status',
      cell: ({ status, excluded_reason }) => (
        <>
          <Tag tone={STATUS_TONES[status]}>{status}</Tag>{' '}
          {excluded_reason && <Name>{excluded_reason}</Name>}
        </>
      ),
    },
    { title: 'Policy', cell: ({ policy }) => <Name>{policy}</Name> },
    {
      title: 'Checkpoint',
      cell: ({ checkpoint }) => <CheckpointName>{checkpoint}</CheckpointName>,
    },
    { title: 'User', cell: ({ user_id }) => user_id && narrowed('user_id', user_id) },
    {
      title: sorter('Arrived', order === 'newest' ? ArrowDown : ArrowUpDown),
      sorted: order === 'newest' ? 'descending' : undefined,
      cell: ({ arrived_at }) => utc(arrived_at),
    },
  ];
}
