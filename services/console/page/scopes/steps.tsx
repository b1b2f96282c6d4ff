import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Step } from '../../../../libs/scopes/steps.js';
import { Note, Panel, Verbatim } from '../parts/layout.js';
import { Tag } from '../parts/marks.js';

const ABOUT: Record<Step, { title: string; does: string; doc: string }> = {
  conventions: {
    title: 'Conventions',
    does: 'Repeated corrections become short rules in the scope’s prompts. It needs edit checks with their three texts, and no training.',
    doc: 'conventions',
  },
  taste: {
    title: 'Reward model',
    does: 'It learns what the scope likes from what its users accept, reject and rewrite. Its score can then be a term of the reward.',
    doc: 'taste',
  },
  scope_adapters: {
    title: 'Adapter',
    does: 'A scope with enough episodes trains an adapter of its own, which serves only while it earns more than the shared checkpoint.',
    doc: 'scope-adapters',
  },
};

/** How to turn a step on. */
export function StepOff({ step, policy }: { step: Step; policy: string }): ReactNode {
  const { title, does, doc } = ABOUT[step];
  return (
    <Panel title={title} aside={<Tag>off</Tag>}>
      <Text size="sm">{does}</Text>
      <Verbatim
        label={`The setting ${step}`}
      >{`policies:\n  ${policy}:\n    ${step}: {}`}</Verbatim>
      <Note>Add this to the configuration, and restart. See docs/{doc}.md.</Note>
    </Panel>
  );
}
