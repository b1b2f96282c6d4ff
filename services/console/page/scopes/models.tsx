// The two models that a scope can have of its own.
import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ScopeRow } from '../../../../libs/console/scopes.js';
import { counted, rounded } from '../../../../libs/text/numbers.js';
import { utc, whole } from '../format.js';
import { hrefOf } from '../location.js';
import { Cycle } from '../parts/cycle.js';
import { Facts, Note, Panel } from '../parts/layout.js';
import { CheckpointLink, Tag } from '../parts/marks.js';
import { Empty } from '../parts/states.js';
import { AdapterTags, GainFigure } from './figures.js';

export function Taste({ of }: { of: ScopeRow['taste'] }): ReactNode {
  if (!of) {
    return (
      <Panel title="Reward model">
        <Empty>
          It has no weights of its own yet. The pooled model stands in, once there is one.
        </Empty>
      </Panel>
    );
  }
  const use = of.in_reward ? <Tag tone="good">in the reward</Tag> : <Tag>not in the reward</Tag>;
  return (
    <Panel title="Reward model" aside={use}>
      <Facts
        of={{
          AUC: of.auc?.toFixed(3) ?? '–',
          'Pooled AUC': of.pooled_auc?.toFixed(3) ?? '–',
          'Held out': whole(of.held_out),
          Labels: whole(of.labels),
          Pairs: whole(of.pairs),
          'Doubted labels': whole(of.doubted),
          Raters: whole(of.raters),
          'Unreliable raters': whole(of.unreliable_raters),
        }}
      />
      <Note>
        Both AUCs are on this scope&apos;s newest labels, which a trial fit did not see. Chance is
        0.5, and they are noisy below about 100 such labels.
        {of.fitted_at && ` Fitted at ${utc(of.fitted_at)}.`}
      </Note>
    </Panel>
  );
}

export function Adapter({ of }: { of: ScopeRow['adapter'] }): ReactNode {
  if (!of) {
    return (
      <Panel title="Adapter">
        <Empty>
          It is served the shared checkpoint. It gets a policy of its own at{' '}
          <code>scope_adapters.min_episodes</code> trainable episodes, if there is room.
        </Empty>
      </Panel>
    );
  }
  const { policy, gain, shared, lineage } = of;
  return (
    <Panel title="Adapter" aside={<AdapterTags of={of} />}>
      {gain ? (
        <div>
          <Text size="sm">
            <CheckpointLink policy={policy} checkpoint={of.live} /> against the shared checkpoint:{' '}
            <GainFigure of={gain} />
          </Text>
          <Note>
            A mean reward of {rounded(gain.value)} in {counted(gain.units, 'unit')}, against{' '}
            {rounded(gain.control)} in {gain.control_units}, since either checkpoint last changed.
            The interval is a 95% one.
          </Note>
        </div>
      ) : (
        <Text size="sm">
          {lineage.length > 0
            ? 'Too few episodes have closed to compare it with the shared checkpoint.'
            : 'The shared checkpoint serves, until an adapter of its own proves to earn more.'}
        </Text>
      )}
      <Facts
        of={{
          Shared: <CheckpointLink policy={policy} checkpoint={shared} />,
          Batches: whole(of.batches),
          Episodes: <a href={hrefOf('episodes', { policy })}>{whole(of.episodes)}</a>,
          Founded: utc(of.founded_at).slice(0, 10),
        }}
      />
      <Cycle policy={of} />
      <a href={hrefOf('checkpoints', { policy })}>Its checkpoints</a>
    </Panel>
  );
}
