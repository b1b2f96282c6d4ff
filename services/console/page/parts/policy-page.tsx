import { NativeSelect } from '@mantine/core';
import { useEffect, type ReactNode } from 'react';
import { busiestFirst } from '../../../../libs/console/ledger.js';
import {
  parentOf,
  scopeStatusOf,
  type ShownPolicy,
} from '../../../../libs/console/scope-policies.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import type { ScopeAdapters } from '../../../../libs/scopes/overview.js';
import { adaptersPath, useLedger, useRoute, useStatus } from '../live.js';
import { go, hrefOf, type PageName, type Params } from '../location.js';
import { Page } from './layout.js';
import { Loaded, Loading, Notice } from './states.js';

interface PickerProps {
  page: PageName;
  names: string[];
  chosen: string;
}

export function PolicyPicker({ page, names, chosen }: PickerProps): ReactNode {
  return (
    <NativeSelect
      aria-label="Policy"
      leftSection="Policy"
      leftSectionWidth={60}
      leftSectionPointerEvents="none"
      data={[...new Set([...names, chosen])]}
      value={chosen}
      onChange={({ target }) => go(page, { policy: target.value })}
    />
  );
}

interface PolicyPageProps {
  page: PageName;
  title: string;
  params: Params;
  children: (policy: ShownPolicy) => ReactNode;
}

/** A page about one policy: that of the link, or else the busiest. */
export function PolicyPage({ page, title, params, children }: PolicyPageProps): ReactNode {
  const status = useStatus();
  const names = status.data?.policies.map(({ name }) => name) ?? [];
  const chosen = params.policy;
  return (
    <Page
      title={title}
      aside={chosen && <PolicyPicker page={page} names={names} chosen={chosen} />}
    >
      <Loaded from={status}>
        {({ policies }) => {
          if (!chosen) return <ChooseBusiest page={page} params={params} among={policies} />;
          const policy = policies.find(({ name }) => name === chosen);
          if (policy) return children(policy);
          const parent = policies.find(({ name }) => name === parentOf(chosen));
          if (!parent?.per_scope?.includes('scope_adapters')) return <NoPolicy name={chosen} />;
          return (
            <OfScope name={chosen} parent={parent}>
              {children}
            </OfScope>
          );
        }}
      </Loaded>
    </Page>
  );
}

function NoPolicy({ name }: { name: string }): ReactNode {
  return (
    <Notice tone="warn">
      This pipeline has no policy <bdi>{name}</bdi> in its configuration.
    </Notice>
  );
}

/** The status lists no scope's policy. */
function OfScope(
  props: { name: string; parent: PolicyStatus } & Pick<PolicyPageProps, 'children'>,
): ReactNode {
  const { name, parent, children } = props;
  return (
    <Loaded from={useRoute<ScopeAdapters>(adaptersPath(parent.name))}>
      {(adapters) => {
        const policy = scopeStatusOf(name, parent, adapters);
        if (!policy) return <NoPolicy name={name} />;
        const { scope } = policy;
        const link = { policy: parent.name, ...(scope ? { scope } : { adapter: name }) };
        return (
          <>
            <Notice tone="accent">
              This is the policy of the scope{' '}
              <a href={hrefOf('scopes', link)}>
                <bdi>{scope ?? name}</bdi>
              </a>
              . It has the settings of {parent.name}.
            </Notice>
            {children(policy)}
          </>
        );
      }}
    </Loaded>
  );
}

/** The choice goes into the link, so that traffic cannot change it under an operator's hand. */
function ChooseBusiest(props: {
  page: PageName;
  params: Params;
  among: PolicyStatus[];
}): ReactNode {
  const { page, params, among } = props;
  const { data = [], isPending } = useLedger();
  const policy = busiestFirst(among, data).find((name) => among.some((one) => one.name === name));
  const href = hrefOf(page, { ...params, policy });
  const isKnown = !isPending || among.some(({ batches }) => batches > 0);
  useEffect(() => {
    if (isKnown) location.replace(href);
  }, [isKnown, href]);
  return <Loading />;
}
