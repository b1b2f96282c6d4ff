import { Button } from '@mantine/core';
import { Pause, Play, Rocket, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { rollbackOf } from '../../../../libs/console/lineage.js';
import type { ShownPolicy } from '../../../../libs/console/scope-policies.js';
import { describeEvent, describeHold } from '../../../../libs/operating/describe.js';
import type { Operation } from '../../../../libs/release/requests.js';
import { policyPath, post } from '../gateway.js';
import type { Outcome, Question } from '../parts/confirmation.js';

/** It names its checkpoint, so it means the same however the release moves before it is confirmed. */
export type Act =
  | { action: 'promote' | 'rollback'; checkpoint: string }
  | { action: 'pause' | 'resume'; checkpoint?: never };

const ACTIONS = {
  promote: { verb: 'Promote', Icon: Rocket },
  rollback: { verb: 'Roll back', Icon: Undo2 },
  pause: { verb: 'Pause', Icon: Pause },
  resume: { verb: 'Resume', Icon: Play },
};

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

export function questionOf(act: Act, policy: ShownPolicy, lineage: string[]): Question {
  return {
    verb: ACTIONS[act.action].verb,
    subject: act.checkpoint ?? policy.name,
    consequence: consequenceOf(act, policy, lineage),
    isDestructive: act.action === 'rollback',
    longestReason: 2000,
    perform: async (reason) =>
      outcomeOf(await post<Operation>(`${policyPath(policy.name)}/requests`, { ...act, reason })),
  };
}

function consequenceOf(act: Act, policy: ShownPolicy, lineage: string[]): string {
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
