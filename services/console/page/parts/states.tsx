// What stands in for content: while it loads, when it fails, and when there is none.
import { Button, Skeleton, Stack, Text } from '@mantine/core';
import { CircleCheck, Info, OctagonAlert, TriangleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { describeError } from '../../../../libs/errors/errors.js';
import { GatewayError } from '../gateway.js';
import type { Answer } from '../live.js';
import type { Tone } from './marks.js';

const ICONS = {
  plain: Info,
  accent: Info,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: OctagonAlert,
};

interface NoticeProps {
  tone: Tone;
  /** For a screen reader to announce it. */
  role?: 'alert' | 'status';
  children: ReactNode;
}

export function Notice({ tone, role, children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={role}>
      <Icon size={16} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry?: () => unknown }): ReactNode {
  // A request that was refused would be refused again.
  const mayPass = !(error instanceof GatewayError) || (error.status ?? 500) >= 429;
  return (
    <Notice tone="bad" role="alert">
      {describeError(error)}
      {retry && mayPass && (
        <Button ml="sm" size="compact-xs" variant="default" onClick={() => retry()}>
          Try again
        </Button>
      )}
    </Notice>
  );
}

export function Loading(): ReactNode {
  return (
    <Stack gap="xs" role="progressbar" aria-label="Loading">
      {['90%', '100%', '60%'].map((width) => (
        <Skeleton key={width} h={16} w={width} />
      ))}
    </Stack>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="sm" c="dimmed" ta="center" py="lg">
      {children}
    </Text>
  );
}

interface LoadedProps<T> {
  from: Answer<T>;
  children: (data: T) => ReactNode;
}

/** An answer that could not be refreshed stays, and says how old it is. */
export function Loaded<T>({ from, children }: LoadedProps<T>): ReactNode {
  const { data, error, refetch, dataUpdatedAt } = from;
  if (data === undefined) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  return (
    <>
      {error && (
        <Notice tone="warn">
          Not refreshed since {new Date(dataUpdatedAt).toISOString().slice(11, 19)}. {error.message}
        </Notice>
      )}
      {children(data)}
    </>
  );
}

/** Keeps a fault in one page from blanking the others. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown): object => ({ error });

  override render(): ReactNode {
    if (!('error' in this.state)) return this.props.children;
    return <Failure error={this.state.error} retry={() => location.reload()} />;
  }
}
