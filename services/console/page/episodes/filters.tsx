import { Button, Group, NativeSelect, SimpleGrid, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { policiesIn } from '../../../../libs/console/ledger.js';
import { LISTED_STATUSES } from '../../../../libs/console/listing.js';
import { useLedger, useStatus } from '../live.js';
import { go, type Params } from '../location.js';
import { useDraft } from '../parts/draft.js';

const ANY = { value: '', label: 'Any' };

export function Filters({ params }: { params: Params }): ReactNode {
  const policies = policiesIn(useStatus().data?.policies ?? [], useLedger().data ?? []);
  const [checkpoint, setCheckpoint] = useDraft(params.checkpoint ?? '');
  const [user, setUser] = useDraft(params.user_id ?? '');
  const [conversation, setConversation] = useDraft(params.conversation_id ?? '');
  const apply = (change: Params = {}): void => {
    const typed = { checkpoint, user_id: user, conversation_id: conversation };
    go('episodes', { ...params, ...typed, ...change, pages: undefined });
  };
  const field = (label: string, value: string, set: (text: string) => void): ReactNode => (
    <TextInput
      label={label}
      placeholder="Any"
      value={value}
      onChange={({ target }) => set(target.value)}
    />
  );
  return (
    <form
      role="search"
      aria-label="Filters"
      onSubmit={(event) => {
        event.preventDefault();
        apply();
      }}
    >
      <SimpleGrid cols={{ base: 2, sm: 3, md: 6 }} spacing="xs" style={{ alignItems: 'end' }}>
        <NativeSelect
          label="Policy"
          data={[ANY, ...new Set([...policies, ...(params.policy ? [params.policy] : [])])]}
          value={params.policy ?? ''}
          onChange={({ target }) => apply({ policy: target.value })}
        />
        <NativeSelect
          label="Status"
          data={[ANY, ...LISTED_STATUSES]}
          value={params.status ?? ''}
          onChange={({ target }) => apply({ status: target.value })}
        />
        {field('Checkpoint', checkpoint, setCheckpoint)}
        {field('User', user, setUser)}
        {field('Conversation', conversation, setConversation)}
        <Button type="submit">Filter</Button>
      </SimpleGrid>
    </form>
  );
}

/** It finds an episode that is still open, too. */
export function Finder({ params }: { params: Params }): ReactNode {
  const [episode, setEpisode] = useState('');
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        go('episodes', { ...params, episode, conversation: params.conversation_id });
      }}
    >
      <Group gap="xs" wrap="nowrap">
        <TextInput
          aria-label="Episode id"
          placeholder="Episode id"
          required
          value={episode}
          onChange={({ target }) => setEpisode(target.value)}
        />
        <Button type="submit" variant="default">
          Open
        </Button>
      </Group>
    </form>
  );
}
