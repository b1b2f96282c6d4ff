import { Button, Group, Modal, Stack, Text, TextInput } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { useRef, useState, type ReactNode } from 'react';
import type { Tone } from './marks.js';
import { Failure, Notice } from './states.js';

export interface Outcome {
  tone: Tone;
  message: string;
}

export interface Question {
  verb: string;
  subject: string;
  consequence: ReactNode;
  isDestructive: boolean;
  longestReason: number;
  perform: (reason: string) => Promise<Outcome>;
}

interface ConfirmationProps {
  of: Question | null;
  onClose: () => void;
  onOutcome: (outcome: Outcome) => void;
}

const DEFAULT_REASON = 'asked for in the console';

export function Confirmation({ of, ...props }: ConfirmationProps): ReactNode {
  return (
    <Modal.Root
      opened={of !== null}
      onClose={props.onClose}
      transitionProps={{ duration: 0 }}
      centered
    >
      <Modal.Overlay />
      <Modal.Content>{of && <Form of={of} {...props} />}</Modal.Content>
    </Modal.Root>
  );
}

function Form({ of, onClose, onOutcome }: ConfirmationProps & { of: Question }): ReactNode {
  const [reason, setReason] = useState('');
  const queries = useQueryClient();
  // It may be closed, and another opened, before the answer comes.
  const form = useRef<HTMLFormElement>(null);
  const { mutate, isPending, error } = useMutation({
    mutationFn: () => of.perform(reason.trim() || DEFAULT_REASON),
    onSuccess(outcome) {
      onOutcome(outcome);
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
      <Stack p="md" style={{ overflowWrap: 'anywhere' }}>
        <Modal.Title fw={600}>
          {of.verb} {of.subject}?
        </Modal.Title>
        <Modal.Body p={0}>
          <Text size="sm">{of.consequence}</Text>
        </Modal.Body>
        <TextInput
          label="Reason"
          description="It stays with the event."
          placeholder={DEFAULT_REASON}
          maxLength={of.longestReason}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
          data-autofocus
        />
        {error && <Failure error={error} />}
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={onClose}>
            {isPending ? 'Close' : 'Cancel'}
          </Button>
          <Button type="submit" color={of.isDestructive ? 'red.9' : undefined} loading={isPending}>
            {of.verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

/** The button that was pressed may be gone, or far down the page. */
function takeFocus(element: HTMLElement | null): void {
  element?.focus();
}

export function OutcomeNotice({ of }: { of: Outcome | null }): ReactNode {
  if (!of) return null;
  return (
    <div key={of.message} ref={takeFocus} tabIndex={-1}>
      <Notice tone={of.tone} role="status">
        {of.message}
      </Notice>
    </div>
  );
}
