import { Grid, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { formatDuration } from '../../../../libs/text/durations.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import type { PolicyDetails } from '../../../../libs/operating/details.js';
import { spaced } from '../format.js';
import { usePolicyDetails } from '../live.js';
import type { Params } from '../location.js';
import { Facts, Panel } from '../parts/layout.js';
import { Name, Signed, Tag } from '../parts/marks.js';
import { PolicyPage } from '../parts/policy-page.js';
import { Loaded } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { AuditPanel } from './audit.js';
import { WhatIf } from './what-if.js';

export function Rewards({ params }: { params: Params }): ReactNode {
  return (
    <PolicyPage page="rewards" title="Rewards" params={params}>
      {(policy) => <Reward key={policy.name} policy={policy} params={params} />}
    </PolicyPage>
  );
}

function Reward({ policy, params }: { policy: PolicyStatus; params: Params }): ReactNode {
  return (
    <Loaded from={usePolicyDetails(policy.name)}>
      {(details) => (
        <>
          <Grid align="stretch">
            <Grid.Col span={{ base: 12, md: 5 }} display="grid">
              <Definition policy={policy} details={details} />
            </Grid.Col>
            <Grid.Col span={{ base: 12, md: 7 }} display="grid">
              <AuditPanel title="Audit" policy={policy.name} reward={details.reward} />
            </Grid.Col>
          </Grid>
          <WhatIf details={details} params={params} />
        </>
      )}
    </Loaded>
  );
}

type Term = [name: string, stated: { weight?: number; missing?: number }];

const TERM_COLUMNS: Column<Term>[] = [
  { title: 'Term', cell: ([name]) => <Name>{name}</Name> },
  { title: 'Weight', kind: 'number', cell: ([, { weight }]) => <Signed value={weight!} /> },
  { title: 'If missing', kind: 'number', cell: ([, { missing }]) => missing },
  {
    title: 'Options',
    cell: ([, { weight, missing, ...options }]) =>
      Object.entries(options)
        .map(([name, value]) => `${name} ${String(value)}`)
        .join(', ') || null,
  },
];

function Definition(props: { policy: PolicyStatus; details: PolicyDetails }): ReactNode {
  const { reward, reward_version } = props.details;
  const terms: Term[] = [
    ...Object.entries(reward.terms ?? {}),
    ...Object.entries(reward.feedback ?? {}).map(([name, stated]): Term => [
      `feedback.${name}`,
      stated,
    ]),
  ];
  return (
    <Panel title="Definition" aside={<Tag>{props.policy.reward}</Tag>}>
      <Text size="sm">An episode earns the sum of each measure times its weight.</Text>
      <DataTable label="Terms" rows={terms} columns={TERM_COLUMNS} />
      <Facts
        of={{
          Minimum: reward.minimum,
          'On an invalid call': reward.on_invalid_call && spaced(reward.on_invalid_call),
          Window: formatDuration(props.policy.window_ms),
          Version: reward_version,
        }}
      />
    </Panel>
  );
}
