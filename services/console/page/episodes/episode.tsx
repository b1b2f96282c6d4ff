import { Grid, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Explanation, Revision, TermExplained } from '../../../../libs/history/explain.js';
import { rounded, signed } from '../../../../libs/text/numbers.js';
import { spaced, utc } from '../format.js';
import { useRoute } from '../live.js';
import { hrefOf } from '../location.js';
import { Facts, Note, Page, Panel, Verbatim } from '../parts/layout.js';
import { CheckpointLink, Name, Sentence, Signed, STATUS_TONES, Tag } from '../parts/marks.js';
import { Empty, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { Moments } from './moments.js';

interface EpisodeProps {
  id: string;
  conversation?: string;
  /** The list that it was opened from. */
  back: string;
}

export function Episode({ id, conversation, back }: EpisodeProps): ReactNode {
  const query = new URLSearchParams({
    episode_id: id,
    ...(conversation && { conversation_id: conversation }),
  });
  const title = (
    <>
      Episode <Name>{id}</Name>
    </>
  );
  return (
    <Page title={title} aside={<a href={back}>Back to the list</a>}>
      <Loaded from={useRoute<Explanation>(`v1/explain?${query.toString()}`)}>
        {(episode) => (
          <Grid>
            <Grid.Col span={{ base: 12, md: 5 }}>
              <Stack>
                <Reward of={episode} />
                <Hints of={episode} />
                <Fate of={episode} />
              </Stack>
            </Grid.Col>
            <Grid.Col span={{ base: 12, md: 7 }}>
              <Moments key={query.toString()} of={episode} />
            </Grid.Col>
          </Grid>
        )}
      </Loaded>
    </Page>
  );
}

const TERM_COLUMNS: Column<TermExplained>[] = [
  { title: 'Term', cell: ({ term }) => <Name>{term}</Name> },
  {
    title: 'Weight',
    kind: 'number',
    cell: ({ weight }) => (weight === null ? null : rounded(weight)),
  },
  {
    title: 'Value',
    kind: 'number',
    cell: ({ value, observed }) =>
      value === null ? null : `${observed ? '' : '(not observed) '}${rounded(value)}`,
  },
  { title: 'Earned', kind: 'number', cell: ({ earned }) => <Signed value={earned} /> },
];

const REVISION_COLUMNS: Column<Revision>[] = [
  {
    title: 'Revision',
    cell: ({ revision, in_batch }) => `${revision}${in_batch ? ', in its batch' : ''}`,
  },
  { title: 'Definition', cell: ({ reward_version }) => reward_version },
  { title: 'At', cell: ({ at }) => utc(at) },
  { title: 'Reward', kind: 'number', cell: ({ reward }) => <Signed value={reward} /> },
];

function Reward({
  of: { reward, terms, step_rewards, revisions },
}: {
  of: Explanation;
}): ReactNode {
  if (reward === null) {
    return (
      <Panel title="Reward">
        <Empty>It has none until it closes.</Empty>
      </Panel>
    );
  }
  const total = (
    <Text size="xl" fw={650}>
      <Signed value={reward} />
    </Text>
  );
  return (
    <Panel title="Reward" aside={total}>
      <DataTable label="Terms" rows={terms} columns={TERM_COLUMNS} />
      {Object.entries(step_rewards).map(([step, earned]) => (
        <Note key={step}>
          The step <Name>{step}</Name> is also credited with {signed(earned)}.
        </Note>
      ))}
      {revisions.length > 1 && (
        <DataTable label="Revisions" rows={revisions} columns={REVISION_COLUMNS} />
      )}
    </Panel>
  );
}

function Hints({ of: { hints, batch } }: { of: Explanation }): ReactNode {
  if (hints.length === 0) return null;
  const note = batch
    ? 'What the teacher was told in its batch.'
    : 'What the rules would tell the teacher if its batch were sealed now.';
  return (
    <Panel title="Hints" note={note}>
      {hints.map(({ inference_id, sources, text }) => (
        <Stack key={inference_id} gap={4}>
          <Text size="sm">
            For the step <Name>{inference_id}</Name>, from {sources.map(spaced).join(' and ')}
          </Text>
          <Verbatim label={`The hint for ${inference_id}`}>{text}</Verbatim>
        </Stack>
      ))}
    </Panel>
  );
}

function Fate({ of: episode }: { of: Explanation }): ReactNode {
  const { status, fate, policy, checkpoint, conversation_id, closed_at, close_reason, batch } =
    episode;
  return (
    <Panel title="Fate" aside={<Tag tone={STATUS_TONES[status]}>{status}</Tag>}>
      <Text size="sm">
        <Sentence>{fate}</Sentence>
      </Text>
      <Facts
        of={{
          Policy: <Name>{policy}</Name>,
          'Served by': <CheckpointLink policy={policy} checkpoint={checkpoint} />,
          Trained: batch?.checkpoint && (
            <CheckpointLink policy={policy} checkpoint={batch.checkpoint} />
          ),
          Closed: closed_at && utc(closed_at),
          'Closed by': close_reason && spaced(close_reason),
          Conversation: (
            <a href={hrefOf('episodes', { conversation_id })}>
              <Name>{conversation_id}</Name>
            </a>
          ),
        }}
      />
    </Panel>
  );
}
