import { Grid } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { useRef, useState, type ReactNode } from 'react';
import type { ShownPolicy } from '../../../../libs/console/scope-policies.js';
import { describeHold } from '../../../../libs/operating/describe.js';
import { capitalized } from '../format.js';
import { usePolicyDetails } from '../live.js';
import type { Params } from '../location.js';
import { Confirmation, OutcomeNotice, type Outcome } from '../parts/confirmation.js';
import { Cycle, Holds } from '../parts/cycle.js';
import { Panel } from '../parts/layout.js';
import { Sentence } from '../parts/marks.js';
import { PolicyPage } from '../parts/policy-page.js';
import { Loaded, Notice } from '../parts/states.js';
import { ActButton, questionOf, type Act } from './acts.js';
import { Checkpoint } from './checkpoint.js';
import { Canary, Holdback } from './comparisons.js';
import { Lineage } from './lineage.js';

export function Checkpoints({ params }: { params: Params }): ReactNode {
  return (
    <PolicyPage page="checkpoints" title="Checkpoints" params={params}>
      {(policy) => <Release key={policy.name} policy={policy} linked={params.checkpoint} />}
    </PolicyPage>
  );
}

function Release({ policy, linked }: { policy: ShownPolicy; linked?: string }): ReactNode {
  const details = usePolicyDetails(policy.name);
  const [act, setAct] = useState<Act | null>(null);
  const [outcome, setOutcome] = useState<Outcome | null>(null);
  const { name, live, candidate, holds } = policy;
  const chosen = linked ?? candidate?.checkpoint ?? live;
  const record = useRef<HTMLDivElement>(null);
  // On a phone it lies below the lineage, out of sight.
  useDidUpdate(() => record.current?.focus(), [linked]);
  const controls = (
    <>
      <Holds policy={policy} />
      <ActButton act={{ action: holds.length > 0 ? 'resume' : 'pause' }} onChoose={setAct} />
    </>
  );
  return (
    <Loaded from={details}>
      {({ lineage }) => (
        <>
          <OutcomeNotice of={outcome} />
          <Panel title={`The release of ${name}`} aside={controls}>
            <Cycle policy={policy} />
            {holds.map((hold) => (
              <Notice key={hold.kind} tone={hold.kind === 'paused' ? 'warn' : 'bad'}>
                <Sentence>{capitalized(describeHold(hold))}</Sentence>
              </Notice>
            ))}
            {candidate && candidate.stage > 0 && <Canary policy={name} />}
          </Panel>
          <Grid>
            <Grid.Col span={{ base: 12, md: 5 }}>
              <Lineage policy={policy} lineage={lineage} chosen={chosen} />
            </Grid.Col>
            <Grid.Col span={{ base: 12, md: 7 }} ref={record} tabIndex={-1}>
              <Checkpoint
                key={chosen}
                name={chosen}
                policy={policy}
                lineage={lineage}
                onAct={setAct}
              />
            </Grid.Col>
          </Grid>
          <Holdback policy={name} />
          <Confirmation
            of={act && questionOf(act, policy, lineage)}
            onClose={() => setAct(null)}
            onOutcome={setOutcome}
          />
        </>
      )}
    </Loaded>
  );
}
