import { SimpleGrid } from '@mantine/core';
import type { ReactNode } from 'react';
import { nameOf, policiesWith, type ScopeRow } from '../../../../libs/console/scopes.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import { STEPS } from '../../../../libs/scopes/steps.js';
import { useScopes, useStatus } from '../live.js';
import { hrefOf, type Params } from '../location.js';
import { Note, Page } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';
import { Conventions } from './conventions.js';
import { ScopeList } from './list.js';
import { Adapter, Taste } from './models.js';
import { StepOff } from './steps.js';

export function Scopes({ params }: { params: Params }): ReactNode {
  const { scope, adapter, ...listing } = params;
  const chosen = scope ?? adapter;
  return (
    <Page
      title={
        chosen ? (
          <>
            Scope <bdi>{chosen}</bdi>
          </>
        ) : (
          'Scopes'
        )
      }
      aside={chosen && <a href={hrefOf('scopes', listing)}>Back to the list</a>}
    >
      <Loaded from={useStatus()}>
        {({ policies }) =>
          chosen ? (
            <One policies={policies} params={params} />
          ) : (
            <All policies={policies} params={params} />
          )
        }
      </Loaded>
    </Page>
  );
}

interface ViewProps {
  policies: PolicyStatus[];
  params: Params;
}

function All({ policies, params }: ViewProps): ReactNode {
  const on = STEPS.filter((step) => policiesWith(step, policies).length > 0);
  const off = STEPS.filter((step) => !on.includes(step));
  return (
    <>
      {on.length > 0 ? (
        <ScopeList policies={policies} steps={on} params={params} />
      ) : (
        <Notice tone="accent">
          No policy learns for each scope yet. A scope is a team, a repository or a person: name it
          in each inference&apos;s <code>scope</code>, or in the header{' '}
          <code>x-onpolicy-scope</code>. Then turn on any of these.
        </Notice>
      )}
      {off.length > 0 && (
        <SimpleGrid cols={{ base: 1, md: off.length }}>
          {off.map((step) => (
            <StepOff key={step} step={step} policy={policies[0]!.name} />
          ))}
        </SimpleGrid>
      )}
    </>
  );
}

function One({ policies, params: { policy, scope, adapter } }: ViewProps): ReactNode {
  const isLinked = (row: ScopeRow): boolean =>
    scope
      ? row.scope === scope && row.policy === (policy ?? row.policy)
      : row.adapter?.policy === adapter;
  return (
    <Loaded from={useScopes(policies)}>
      {(rows) => {
        const row = rows.find(isLinked);
        if (!row) return <Notice tone="warn">Nothing has been learned for this scope.</Notice>;
        const steps = policies.find(({ name }) => name === row.policy)?.per_scope ?? [];
        const [conventions, taste, own] = STEPS.map(
          (step) => !steps.includes(step) && <StepOff key={step} step={step} policy={row.policy} />,
        );
        return (
          <>
            <Note>
              Under the policy <a href={hrefOf('overview', { policy: row.policy })}>{row.policy}</a>
              .
            </Note>
            {conventions || <Conventions key={nameOf(row)} of={row.conventions} />}
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              {taste || <Taste of={row.taste} />}
              {own || <Adapter of={row.adapter} />}
            </SimpleGrid>
          </>
        );
      }}
    </Loaded>
  );
}
