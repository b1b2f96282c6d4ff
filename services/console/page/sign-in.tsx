import { Button, Group, PasswordInput, Stack, Text } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { GatewayError, request } from './gateway.js';
import { setKey, useSession } from './key.js';
import { Page } from './parts/layout.js';
import { Failure, Notice } from './parts/states.js';

/** What one key was shown must not stay for the next. */
function useKeyChange(): (key: string | null) => void {
  const queries = useQueryClient();
  return (key) => {
    setKey(key);
    void queries.resetQueries();
  };
}

/** Most pages are SQL, so this route asks just what they do: the role `read`, and no scope. */
async function tryKey(key: string): Promise<string> {
  if (!/^[!-~]+$/.test(key)) throw new GatewayError('That is not a key.', 401);
  await request('metrics', { method: 'HEAD' }, key).catch((error: unknown) => {
    const status = error instanceof GatewayError ? error.status : null;
    if (status === 401) throw new GatewayError('The key is unknown, or was revoked.', status);
    if (status !== 403) throw error;
    throw new GatewayError(
      'The console needs a key with the role read or admin, and no scope.',
      status,
    );
  });
  return key;
}

export function SignIn(): ReactNode {
  const hadKey = useSession().key !== null;
  const [typed, setTyped] = useState('');
  const { mutate, error, isPending } = useMutation({
    mutationFn: tryKey,
    onSuccess: useKeyChange(),
  });
  return (
    <Page title="Sign in">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          mutate(typed.trim());
        }}
      >
        <Stack className="panel" maw={520}>
          <Text size="sm">
            This gateway needs a key: <code>read</code> to look, or <code>admin</code> to act.{' '}
            <code>onpolicy keys create</code> makes one. It is kept until this tab closes.
          </Text>
          <PasswordInput
            label="Key"
            autoComplete="current-password"
            value={typed}
            onChange={(event) => setTyped(event.currentTarget.value)}
          />
          {error ? (
            <Failure error={error} />
          ) : (
            hadKey && <Notice tone="warn">Your key no longer works.</Notice>
          )}
          <Group>
            <Button type="submit" loading={isPending}>
              Sign in
            </Button>
          </Group>
        </Stack>
      </form>
    </Page>
  );
}

export function SignOut(): ReactNode {
  const changeKey = useKeyChange();
  return (
    useSession().key !== null && (
      <Button size="xs" variant="default" onClick={() => changeKey(null)}>
        Sign out
      </Button>
    )
  );
}
