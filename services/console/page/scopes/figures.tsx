import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { stateOf, type Gain } from '../../../../libs/console/scopes.js';
import type { ScopeAdapter } from '../../../../libs/scopes/overview.js';
import { signed } from '../../../../libs/text/numbers.js';
import { Holds } from '../parts/cycle.js';
import { Tag } from '../parts/marks.js';

/** It takes a colour only once its interval leaves out 0. */
export function GainFigure({ of: { change, low, high } }: { of: Gain }): ReactNode {
  return (
    <>
      <span className="toned" data-tone={low > 0 ? 'good' : high < 0 ? 'bad' : 'plain'}>
        {signed(change)}
      </span>{' '}
      <Text span size="xs" c="dimmed">
        [{signed(low)}, {signed(high)}]
      </Text>
    </>
  );
}

const TONES = { serving: 'good', 'in canary': 'accent', 'not serving': 'plain' } as const;

export function AdapterTags({ of }: { of: ScopeAdapter }): ReactNode {
  const state = stateOf(of);
  return (
    <>
      <Tag tone={TONES[state]}>{state}</Tag> <Holds policy={of} />{' '}
      {of.phase === 'awaiting_approval' && <Tag tone="warn">awaits approval</Tag>}
    </>
  );
}
