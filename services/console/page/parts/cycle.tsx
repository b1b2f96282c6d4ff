import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import { Sentence, Tag } from './marks.js';

const STEPS: Record<PolicyStatus['phase'], string> = {
  collecting: 'Collect',
  training: 'Train',
  evaluating: 'Gate',
  evaluated: 'Gate',
  canary: 'Canary',
  awaiting_approval: 'Promote',
};

/** Where a policy is in its cycle, and what it waits for. */
export function Cycle({
  policy,
}: {
  policy: Pick<PolicyStatus, 'phase' | 'waiting_for' | 'holds'>;
}): ReactNode {
  const { phase, waiting_for, holds } = policy;
  if (waiting_for === null) {
    return (
      <Text size="sm" c="dimmed">
        Only observed: its episodes get rewards, and nothing is trained.
      </Text>
    );
  }
  return (
    <>
      <ol className="cycle" aria-label="Cycle" data-tone={holds.length > 0 ? 'warn' : 'accent'}>
        {[...new Set(Object.values(STEPS))].map((step) => (
          <li key={step} aria-current={step === STEPS[phase] ? 'step' : undefined}>
            {step}
          </li>
        ))}
      </ol>
      <Text size="sm">
        Waits for <Sentence>{waiting_for}</Sentence>.
      </Text>
    </>
  );
}

export function Holds({ policy }: { policy: Pick<PolicyStatus, 'holds'> }): ReactNode {
  return policy.holds.map(({ kind }) => (
    <Tag key={kind} tone={kind === 'paused' ? 'warn' : 'bad'}>
      {kind === 'coverage' ? 'held' : kind}
    </Tag>
  ));
}
