import { Group, Stack, Text, Title } from '@mantine/core';
import { useId, type ReactNode } from 'react';

interface Section {
  title: ReactNode;
  /** Controls or tags, beside the title. */
  aside?: ReactNode;
  children: ReactNode;
}

export function Page({ title, aside, children }: Section): ReactNode {
  return (
    <Stack>
      <Group justify="space-between" mih={36}>
        <Title order={1} style={{ overflowWrap: 'anywhere' }}>
          {title}
        </Title>
        {aside}
      </Group>
      {children}
    </Stack>
  );
}

export function Panel({ title, aside, note, children }: Section & { note?: ReactNode }): ReactNode {
  const id = useId();
  return (
    <Stack component="section" className="panel" gap="sm" aria-labelledby={id}>
      <div>
        <Group justify="space-between" gap="xs">
          <Title order={2} id={id}>
            {title}
          </Title>
          {aside && <Group gap="xs">{aside}</Group>}
        </Group>
        {note && <Note>{note}</Note>}
      </div>
      {children}
    </Stack>
  );
}

export function Note({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="xs" c="dimmed" lh={1.5}>
      {children}
    </Text>
  );
}

/** Named values. One that is null or undefined is left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(of).filter(([, value]) => value != null);
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface VerbatimProps {
  label: string;
  /** It opens scrolled to its end. */
  fromEnd?: boolean;
  children: string;
}

/** Someone's text, as it is. It can scroll, so a keyboard must be able to reach it. */
export function Verbatim({ label, fromEnd, children }: VerbatimProps): ReactNode {
  return (
    <pre className="verbatim" role="group" aria-label={label} data-from-end={fromEnd} tabIndex={0}>
      {children}
    </pre>
  );
}
