import { SimpleGrid } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Status } from '../../../../libs/client/client.js';
import { busiestFirst, countOf } from '../../../../libs/console/ledger.js';
import { recentEvents } from '../../../../libs/console/queries.js';
import { useEvents, useLedger, useStatus } from '../live.js';
import type { Params } from '../location.js';
import { Page, Panel } from '../parts/layout.js';
import { PolicyPicker } from '../parts/policy-page.js';
import { ReleaseEvents } from '../parts/release-events.js';
import { Empty, Loaded } from '../parts/states.js';
import { Alerts } from './alerts.js';
import { FirstEvent } from './first-event.js';
import { Lag } from './lag.js';
import { Ledger } from './ledger.js';
import { Metrics } from './metrics.js';
import { PolicyCard } from './policy-card.js';

export function Overview({ params }: { params: Params }): ReactNode {
  return (
    <Page title="Overview">
      <Loaded from={useStatus()}>
        {(status) => <Pipeline status={status} policy={params.policy} />}
      </Loaded>
    </Page>
  );
}

function Pipeline({ status, policy }: { status: Status; policy?: string }): ReactNode {
  // The status needs no warehouse, so the policies show even while that is slow or down.
  const { data: ledger, isPending } = useLedger();
  const names = busiestFirst(status.policies, ledger ?? []);
  const chosen = policy ?? names[0]!;
  const isEmpty = ledger?.length === 0;
  return (
    <>
      <Alerts status={status} />
      {isEmpty && <FirstEvent />}
      <SimpleGrid cols={{ base: 1, sm: 2 }}>
        {names
          .flatMap((name) => status.policies.filter((one) => one.name === name))
          .map((one) => (
            <PolicyCard
              key={one.name}
              policy={one}
              episodes={ledger && countOf(ledger, one.name)}
            />
          ))}
      </SimpleGrid>
      {!isEmpty && !isPending && (
        <Metrics
          policy={chosen}
          picker={<PolicyPicker page="overview" names={names} chosen={chosen} />}
        />
      )}
      <SimpleGrid cols={{ base: 1, sm: 2 }}>
        <Lag status={status} />
        <Ledger policies={names} />
        <Activity policy={chosen} />
      </SimpleGrid>
    </>
  );
}

function Activity({ policy }: { policy: string }): ReactNode {
  return (
    <Panel title={`Latest release events of ${policy}`}>
      <Loaded from={useEvents(recentEvents(policy))}>
        {(events) =>
          events.length > 0 ? <ReleaseEvents events={events} /> : <Empty>None so far.</Empty>
        }
      </Loaded>
    </Panel>
  );
}
