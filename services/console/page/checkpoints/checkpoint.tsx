import { Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { checkpointEvents } from '../../../../libs/console/queries.js';
import { ownerOf } from '../../../../libs/console/scope-policies.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import type { CheckpointEvaluated, CheckpointPublished } from '../../../../libs/records/types.js';
import { BASE, type ReleaseEvent } from '../../../../libs/release/release.js';
import { capitalized, figure, spaced } from '../format.js';
import { useEvents, type Logged } from '../live.js';
import { hrefOf } from '../location.js';
import { Facts, Note, Panel } from '../parts/layout.js';
import { CheckpointLink, Sentence, Tag } from '../parts/marks.js';
import { Examples, ReleaseEvents } from '../parts/release-events.js';
import { Empty, Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { Disclosure } from '../parts/timeline.js';
import { ActButton, type Act } from './acts.js';
import { Comparisons } from './comparisons.js';

interface CheckpointProps {
  name: string;
  policy: PolicyStatus;
  lineage: string[];
  onAct: (act: Act) => void;
}

export function Checkpoint({ name, policy, lineage, onAct }: CheckpointProps): ReactNode {
  const isCandidate = name === policy.candidate?.checkpoint;
  // They stand outside of what the warehouse answers, since a rollback must not wait for that.
  const controls = (
    <>
      <a href={hrefOf('episodes', { policy: policy.name, checkpoint: name })}>Its episodes</a>
      {isCandidate && <ActButton act={{ action: 'promote', checkpoint: name }} onChoose={onAct} />}
      {(isCandidate || lineage.includes(name)) && (
        <ActButton act={{ action: 'rollback', checkpoint: name }} onChoose={onAct} />
      )}
    </>
  );
  return (
    <Panel title={name} aside={controls}>
      <Loaded from={useEvents(checkpointEvents(ownerOf(policy.name, name), name))}>
        {(events) => {
          if (events.length > 0) return <Record events={events} />;
          if (name === BASE) return <Empty>The model as it came, with no adapter.</Empty>;
          return (
            <Empty>This pipeline has not trained or released a checkpoint of this name.</Empty>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function Record({ events }: { events: Logged[] }): ReactNode {
  const all = <Type extends ReleaseEvent['type']>(wanted: Type) =>
    events
      .map(({ event }) => event)
      .filter((event): event is Extract<ReleaseEvent, { type: Type }> => event.type === wanted);
  const [published] = all('checkpoint_published');
  const proposed = all('model_proposed').at(-1);
  const verdicts = all('checkpoint_evaluated');
  return (
    <Stack gap="sm">
      {published && <Training of={published} />}
      {proposed && <Facts of={{ 'Deployed at': proposed.url, Model: proposed.model }} />}
      <Title order={3}>Gate and canary</Title>
      {verdicts.length > 0 ? (
        <DataTable label="Verdicts" rows={verdicts} columns={VERDICT_COLUMNS} />
      ) : (
        <Note>No check has given its verdict yet.</Note>
      )}
      {verdicts.map(
        ({ check, rollout_id, comparisons }, index) =>
          comparisons.length > 0 && (
            <Disclosure key={index} summary={`The table of ${check} ${rollout_id ?? ''}`}>
              <Comparisons label={`Table of ${check}`} of={comparisons} />
            </Disclosure>
          ),
      )}
      <Title order={3}>History</Title>
      <ReleaseEvents events={events.filter(({ event }) => event.type !== 'checkpoint_evaluated')} />
    </Stack>
  );
}

const ACRONYMS = new Map([
  ['kl', 'KL'],
  ['gpus', 'GPUs'],
]);

function Training({ of }: { of: CheckpointPublished }): ReactNode {
  const { policy, parent, batch_id, kl, entropy, clipped_share, effective_sample_size } = of;
  const figures = Object.entries({
    kl,
    entropy,
    clipped_share,
    effective_sample_size,
    ...of.diagnostics,
  });
  const diagnostics = figures.map(
    ([name, value]) =>
      [
        ACRONYMS.get(name) ?? capitalized(spaced(name)),
        value === null ? null : figure(value),
      ] as const,
  );
  return (
    <>
      <Title order={3}>Training</Title>
      <Facts
        of={{
          Parent: <CheckpointLink policy={policy} checkpoint={parent} />,
          Batch: batch_id,
          'Reward version': of.reward_version,
          ...Object.fromEntries(diagnostics),
        }}
      />
    </>
  );
}

const VERDICT_TONES = { pass: 'good', fail: 'bad', unknown: 'plain' } as const;

const VERDICT_COLUMNS: Column<CheckpointEvaluated>[] = [
  { title: 'Check', cell: ({ check }) => check },
  { title: 'Verdict', cell: ({ verdict }) => <Tag tone={VERDICT_TONES[verdict]}>{verdict}</Tag> },
  {
    title: 'Reason',
    kind: 'prose',
    cell: ({ reason, measurements, examples }) => (
      <>
        <Text size="sm">
          <Sentence>{reason}</Sentence>
        </Text>
        <Note>
          {Object.entries(measurements)
            .map(([name, value]) => `${spaced(name)} ${figure(value)}`)
            .join(' · ')}
        </Note>
        <Examples of={examples} />
      </>
    ),
  },
];
