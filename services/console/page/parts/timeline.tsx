import { Group, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { capitalized, spaced, utc } from '../format.js';
import { Note } from './layout.js';
import type { Tone } from './marks.js';

export function Timeline({ children }: { children: ReactNode }): ReactNode {
  return <ol className="timeline">{children}</ol>;
}

interface StepProps {
  type: string;
  at: string;
  tone: Tone;
  /** Beside the type. */
  subject?: ReactNode;
  children?: ReactNode;
}

export function Step({ type, at, tone, subject, children }: StepProps): ReactNode {
  return (
    <li data-tone={tone}>
      <Group gap="0 0.5rem" align="baseline">
        <Text size="sm" fw={600}>
          {capitalized(spaced(type))}
        </Text>
        <div style={{ marginRight: 'auto' }}>{subject}</div>
        <Note>{utc(at)}</Note>
      </Group>
      {children}
    </li>
  );
}

interface DisclosureProps {
  summary: string;
  startsOpen?: boolean;
  children: ReactNode;
}

/** Its content is not rendered, and so asks for nothing, until it is opened. */
export function Disclosure({ summary, startsOpen = false, children }: DisclosureProps): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
