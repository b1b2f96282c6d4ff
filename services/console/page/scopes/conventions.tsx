import { Button, Group } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { gainOf } from '../../../../libs/console/scopes.js';
import type { Stored } from '../../../../libs/conventions/stored.js';
import { counted } from '../../../../libs/text/numbers.js';
import { spaced, whole } from '../format.js';
import { policyPath, post } from '../gateway.js';
import { Confirmation, OutcomeNotice, type Outcome, type Question } from '../parts/confirmation.js';
import { Note, Panel } from '../parts/layout.js';
import { Tag } from '../parts/marks.js';
import { Examples } from '../parts/release-events.js';
import { Empty } from '../parts/states.js';
import { DataTable, type Column } from '../parts/table.js';
import { Disclosure } from '../parts/timeline.js';
import { GainFigure } from './figures.js';

const NOTE =
  'A gain is the mean reward of the conversations that were shown a convention, less that of those held out, with its 95% interval.';

const ACTIONS = {
  pin: {
    verb: 'Pin',
    consequence:
      'It will always be served, first in the budget. It gets no more credit, and is never retired.',
  },
  unpin: {
    verb: 'Unpin',
    consequence:
      'Its gain will decide again whether it is served. If it was retired before, it will be so again.',
  },
  delete: {
    verb: 'Delete',
    consequence: 'It will not be served, and is never derived again. Pinning it brings it back.',
  },
};

type Action = keyof typeof ACTIONS;

const STATUSES: Record<
  Stored['status'],
  { tone: 'good' | 'accent' | 'warn' | 'plain'; actions: Action[] }
> = {
  active: { tone: 'good', actions: ['pin', 'delete'] },
  pinned: { tone: 'accent', actions: ['unpin', 'delete'] },
  retired: { tone: 'warn', actions: ['pin', 'delete'] },
  deleted: { tone: 'plain', actions: ['pin'] },
};

export function Conventions({ of }: { of: Stored[] }): ReactNode {
  const [question, setQuestion] = useState<Question | null>(null);
  const [outcome, setOutcome] = useState<Outcome | null>(null);
  const columns = columnsOf(setQuestion);
  const kept = of.filter(({ status }) => status !== 'deleted');
  const deleted = of.filter(({ status }) => status === 'deleted');
  return (
    <Panel title="Conventions" note={NOTE}>
      <OutcomeNotice of={outcome} />
      {kept.length > 0 ? (
        <DataTable label="Its conventions" rows={kept} columns={columns} keyOf={({ id }) => id} />
      ) : (
        <Empty>
          None. They come from edits that its users correct in the same way several times.
        </Empty>
      )}
      {deleted.length > 0 && (
        <Disclosure summary={`${deleted.length} deleted`}>
          <DataTable
            label="Deleted conventions"
            rows={deleted}
            columns={columns}
            keyOf={({ id }) => id}
          />
        </Disclosure>
      )}
      <Confirmation of={question} onClose={() => setQuestion(null)} onOutcome={setOutcome} />
    </Panel>
  );
}

/** A convention puts code between backticks. */
function Wording({ of }: { of: string }): ReactNode {
  const parts = of.split(/`([^`]+)`/);
  return <bdi>{parts.map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))}</bdi>;
}

function questionOf(action: Action, { policy, id, text }: Stored): Question {
  const { verb, consequence } = ACTIONS[action];
  return {
    verb,
    subject: 'this convention',
    consequence: (
      <>
        “<Wording of={text} />” {consequence}
      </>
    ),
    isDestructive: action === 'delete',
    longestReason: 1000,
    async perform(reason) {
      const path = `${policyPath(policy)}/conventions/${encodeURIComponent(id)}/marks`;
      const { status } = await post<Stored>(path, { action, reason });
      return { tone: 'good', message: `Now ${status}: ${text}` };
    },
  };
}

const columnsOf = (ask: (question: Question) => void): Column<Stored>[] => [
  {
    title: 'Convention',
    kind: 'prose',
    cell: ({ text, language, id, mark_reason }) => (
      <>
        <Wording of={text} />
        <Note>
          {language} · {id}
          {mark_reason && (
            <>
              {' '}
              · <bdi>{mark_reason}</bdi>
            </>
          )}
        </Note>
      </>
    ),
  },
  {
    title: 'Status',
    cell: ({ status, retired_reason }) => (
      <Tag tone={STATUSES[status].tone}>
        {status === 'retired' ? `retired: ${spaced(retired_reason!)}` : status}
      </Tag>
    ),
  },
  {
    title: 'Gain',
    kind: 'number',
    cell(one) {
      const gain = gainOf(one);
      return gain && <GainFigure of={gain} />;
    },
  },
  {
    title: 'Shown / held out',
    kind: 'number',
    cell: ({ shown, held_out }) => `${whole(shown)} / ${whole(held_out)}`,
  },
  {
    title: 'Evidence',
    kind: 'prose',
    cell: ({ corrected, occasions, users, contradicted, examples }) => (
      <>
        Corrected in {corrected} of {counted(occasions, 'episode')}, by {counted(users, 'user')}
        {contradicted > 0 && `, and the other way in ${contradicted}`}
        <Examples of={examples.slice(0, 3)} />
      </>
    ),
  },
  {
    title: 'Change',
    cell: (one) => (
      <Group gap="xs" wrap="nowrap">
        {STATUSES[one.status].actions.map((action) => (
          <Button
            key={action}
            size="compact-xs"
            mih={24}
            flex="none"
            variant="default"
            aria-label={`${ACTIONS[action].verb}: ${one.text}`}
            onClick={() => ask(questionOf(action, one))}
          >
            {ACTIONS[action].verb}
          </Button>
        ))}
      </Group>
    ),
  },
];
