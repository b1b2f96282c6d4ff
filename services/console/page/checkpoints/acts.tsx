import { Button, Group, Modal, Stack, Text, TextInput } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { Pause, Play, Rocket, Undo2 } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { rollbackOf } from '../../../../libs/console/lineage.js';
import type { PolicyStatus } from '../../../../libs/operating/choice.js';
import { describeEvent, describeHold } from '../../../../libs/operating/describe.js';
import type { Operation } from '../../../../libs/release/requests.js';
import { policyPath, post } from '../gateway.js';
import type { Tone } from '../parts/marks.js';
import { Failure } from '../parts/states.js';

/** It names its checkpoint, so it means the same however the release moves before it is confirmed. */
export type Act =
  | { action: 'promote' | 'rollback'; checkpoint: string }
  | { action: 'pause' | 'resume'; checkpoint?: never };

export interface Outcome {
  tone: Tone;
  message: string;
}

const ACTIONS = {
  promote: { verb: 'Promote', Icon: Rocket },
  rollback: { verb: 'Roll back', Icon: Undo2 },
  pause: { verb: 'Pause', Icon: Pause },
  resume: { verb: 'Resume', Icon: Play },
};

const DEFAULT_REASON = 'asked for in the console';

export function ActButton({
  act,
  onChoose,
}: {
  act: Act;
  onChoose: (act: Act) => void;
}): ReactNode {
  const { verb, Icon } = ACTIONS[act.action];
  return (
    <Button
      size="xs"
      variant="default"
      leftSection={<Icon size={14} />}
      onClick={() => onChoose(act)}
    >
      {verb}
    </Button>
  );
}

interface ConfirmationProps {
  act: Act | null;
  policy: PolicyStatus;
  lineage: string[];
  onClose: () => void;
  onOutcome: (outcome: Outcome) => void;
}

export function Confirmation({ act, ...props }: ConfirmationProps): ReactNode {
  return (
    <Modal.Root
      opened={act !== null}
      onClose={props.onClose}
      transitionProps={{ duration: 0 }}
      centered
    >
      <Modal.Overlay />
      <Modal.Content>{act && <Form act={act} {...props} />}</Modal.Content>
    </Modal.Root>
  );
}

function Form(props: ConfirmationProps & { act: Act }): ReactNode {
  const { act, policy, lineage, onClose, onOutcome } = props;
  const [reason, setReason] = useState('');
  const queries = useQueryClient();
  // It may be closed, and another opened, before the answer comes.
  const form = useRef<HTMLFormElement>(null);
  const { mutate, isPending, error } = useMutation({
    mutationFn: () =>
      post<Operation>(`${policyPath(policy.name)}/requests`, {
        ...act,
        reason: reason.trim() || DEFAULT_REASON,
      }),
    onSuccess(operation) {
      onOutcome(outcomeOf(operation));
      if (form.current) onClose();
      void queries.invalidateQueries({ queryKey: ['live'] });
    },
    onError({ message }) {
      if (!form.current) onOutcome({ tone: 'bad', message });
    },
  });
  return (
    <form
      ref={form}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) mutate();
      }}
    >
      <Stack p="md">
        <Modal.Title fw={600}>
          {ACTIONS[act.action].verb} {act.checkpoint ?? policy.name}?
        </Modal.Title>
        <Modal.Body p={0}>
          <Text size="sm">{consequenceOf(act, policy, lineage)}</Text>
        </Modal.Body>
        <TextInput
          label="Reason"
          description="It stays with the event."
          placeholder={DEFAULT_REASON}
          maxLength={2000}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
          data-autofocus
        />
        {error && <Failure error={error} />}
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={onClose}>
            {isPending ? 'Close' : 'Cancel'}
          </Button>
          <Button
            type="submit"
            color={act.action === 'rollback' ? 'red.9' : undefined}
            loading={isPending}
          >
            {ACTIONS[act.action].verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

function consequenceOf(act: Act, policy: PolicyStatus, lineage: string[]): string {
  switch (act.action) {
    case 'promote':
      return `${act.checkpoint} will serve in place of ${policy.live}, without waiting for its canary to end.`;
    case 'rollback': {
      const { restored, dropped } = rollbackOf(act.checkpoint, policy, lineage);
      const others = dropped.length > 0 ? `, and ${dropped.join(', ')} with it` : '';
      return `${act.checkpoint} will be withdrawn for good${others}. ${policy.name} will serve ${restored}.`;
    }
    case 'pause':
      return 'No batch will be sealed, and no candidate will move on by itself. Serving, scoring and rollbacks go on.';
    case 'resume':
      return `Training will go on. It is ${policy.holds.map(describeHold).join('; and ') || 'not held'}`;
  }
}

function outcomeOf({ request, outcome, answer, live }: Operation): Outcome {
  const { action, policy } = request;
  if (outcome === 'pending') {
    const message =
      'The request is on the log, but no controller has answered. The next to run will.';
    return { tone: 'warn', message };
  }
  const unanswered = { pause: `Paused ${policy}.`, resume: `Resumed ${policy}.` }[action as string];
  return {
    tone: outcome === 'done' ? 'good' : 'bad',
    message: answer ? describeEvent(answer) : (unanswered ?? `${policy} serves ${live}.`),
  };
}
