import { yaml } from '@codemirror/lang-yaml';
import { Button, Grid, Group, NativeSelect, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { parse, stringify } from 'yaml';
import type { Change, Ranking, Rescored } from '../../../../libs/history/comparison.js';
import { movesOf } from '../../../../libs/history/wording.js';
import type { PolicyDetails } from '../../../../libs/operating/details.js';
import { whole } from '../format.js';
import { post } from '../gateway.js';
import { useOnce } from '../live.js';
import { go, type Params } from '../location.js';
import { useDraft } from '../parts/draft.js';
import { Editor } from '../parts/editor.js';
import { Facts, Note, Panel } from '../parts/layout.js';
import { EpisodeLink, Name, Signed } from '../parts/marks.js';
import { useRuns } from '../parts/runs.js';
import { Empty, Failure, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { AuditPanel } from './audit.js';

/** The gateway does the pricing, beside intake. `onpolicy rescore` is for a whole history. */
const SAMPLES = ['2000', '10000', '50000'];

const YAML = yaml();

export function WhatIf({ details, params }: { details: PolicyDetails; params: Params }): ReactNode {
  const { name: policy, reward } = details;
  const linked = SAMPLES.find((size) => size === params.episodes) ?? SAMPLES[0]!;
  const [definition, setDefinition] = useDraft(params.definition ?? stringify(reward));
  const [episodes, setEpisodes] = useDraft(linked);
  const { isAsked, ask } = useRuns('rescore', JSON.stringify([params.definition, linked]));
  const run = (text: string): void => {
    ask(JSON.stringify([text, episodes]));
    go('rewards', { policy, definition: text, episodes });
  };
  return (
    <Grid>
      <Grid.Col span={{ base: 12, md: 5 }}>
        <Panel
          title="What if"
          note="Edit the definition, and price recent episodes again. Nothing is stored."
        >
          <Editor
            label="Definition in YAML"
            language={YAML}
            value={definition}
            onChange={setDefinition}
            onSubmit={run}
          />
          <Group justify="space-between" gap="xs">
            <NativeSelect
              aria-label="Episodes to rescore"
              data={SAMPLES.map((value) => ({
                value,
                label: `The newest ${whole(Number(value))}`,
              }))}
              value={episodes}
              onChange={({ target }) => setEpisodes(target.value)}
            />
            <Button onClick={() => run(definition)} disabled={definition.trim() === ''}>
              Rescore
            </Button>
          </Group>
        </Panel>
      </Grid.Col>
      <Grid.Col span={{ base: 12, md: 7 }}>
        <Trial
          policy={policy}
          definition={isAsked ? params.definition : undefined}
          episodes={Number(linked)}
        />
      </Grid.Col>
    </Grid>
  );
}

function Trial(props: { policy: string; definition?: string; episodes: number }): ReactNode {
  const { policy, definition, episodes } = props;
  const instead = (content: ReactNode): ReactNode => (
    <Panel title="What would change">{content}</Panel>
  );
  if (definition === undefined) {
    return instead(
      <Empty>Rescore to see which rewards would change, and how checkpoints would rank.</Empty>,
    );
  }
  let reward: unknown;
  try {
    // YAML can hold a cycle, which JSON refuses.
    reward = JSON.parse(JSON.stringify(parse(definition, { merge: true, logLevel: 'error' })));
  } catch (error) {
    return instead(<Failure error={error} />);
  }
  return <Rescoring policy={policy} reward={reward} episodes={episodes} />;
}

function Rescoring(request: { policy: string; reward: unknown; episodes: number }): ReactNode {
  const answer = useOnce(['rescore', request], async (signal) => {
    return (await post<{ policies: [Rescored] }>('v1/rescore', request, signal)).policies[0];
  });
  return (
    <Stack>
      <Panel title="What would change">
        <Loaded from={answer}>{(rescored) => <Differences of={rescored} />}</Loaded>
      </Panel>
      {answer.data && (
        <AuditPanel
          title="Audit of the edited definition"
          policy={request.policy}
          reward={request.reward}
        />
      )}
    </Stack>
  );
}

const BEFORE_AND_AFTER: Column<{ before: number; after: number }>[] = [
  { title: 'Before', kind: 'number', cell: ({ before }) => <Signed value={before} /> },
  { title: 'After', kind: 'number', cell: ({ after }) => <Signed value={after} /> },
];

const RANKING_COLUMNS: Column<Ranking>[] = [
  { title: 'Checkpoint', cell: ({ checkpoint }) => <Name>{checkpoint}</Name> },
  { title: 'Episodes', kind: 'number', cell: ({ episodes }) => whole(episodes) },
  ...BEFORE_AND_AFTER,
  {
    title: 'Rank',
    kind: 'number',
    cell: ({ rank_before: was, rank_after: rank }) =>
      was === rank ? rank : `${rank} (was ${was})`,
  },
];

const CHANGE_COLUMNS: Column<Change>[] = [
  { title: 'Largest changes', cell: (change) => <EpisodeLink {...change} /> },
  ...BEFORE_AND_AFTER,
  { title: 'What moved', cell: movesOf },
];

function Differences({ of: rescored }: { of: Rescored }): ReactNode {
  const { episodes, changed, incomplete, checkpoints, changes } = rescored;
  if (episodes + incomplete === 0) return <Empty>There are no closed episodes to rescore.</Empty>;
  return (
    <>
      <Text size="sm" role="status">
        <b>{whole(changed)}</b> of {whole(episodes)} rewards would change.
      </Text>
      <Facts
        of={{
          'Exclusions changed': whole(rescored.exclusions_changed),
          'With late events': whole(rescored.with_late_events),
          'Lacking events': whole(incomplete),
          Version: rescored.reward_version,
        }}
      />
      <DataTable label="Mean rewards" rows={checkpoints} columns={RANKING_COLUMNS} />
      {changes.length > 0 && (
        <DataTable label="Largest changes" rows={changes} columns={CHANGE_COLUMNS} />
      )}
      <Note>
        To adopt it, put it in the configuration. <code>onpolicy rescore --apply</code> then revises
        the past.
      </Note>
    </>
  );
}
