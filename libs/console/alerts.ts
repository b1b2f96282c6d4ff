import type { Status } from '../client/client.js';
import { warnOfLittleTrainable, type Exclusions } from '../doctor/trainable-share.js';
import type { PolicyStatus } from '../operating/choice.js';
import { describeHold } from '../operating/describe.js';
import { counted } from '../text/numbers.js';
import { DEAD_LETTERS, type Strays } from './queries.js';

export interface Alert {
  level: 'error' | 'warning';
  message: string;
  /** The view that says more. */
  see?: { page: 'checkpoints' | 'episodes' | 'sql'; params: Record<string, string> };
}

/** What the warehouse answers may be missing, and must not hide the rest. */
export interface Readings {
  status: Status;
  /** Why `/ready` fails. */
  notReady?: string;
  strays?: Strays;
  exclusions?: Exclusions[];
}

/** What needs an operator, errors first. */
export function alertsOf(readings: Readings): Alert[] {
  const { status, exclusions = [] } = readings;
  return [
    ...ofPipeline(readings),
    ...status.policies.flatMap((policy) => [...ofPolicy(policy, exclusions)]),
  ].sort((a, b) => Number(b.level === 'error') - Number(a.level === 'error'));
}

function* ofPipeline({ status, notReady, strays }: Readings): Generator<Alert> {
  if (notReady) yield { level: 'error', message: `The gateway is not ready: ${notReady}` };
  if (status.unrecorded_inferences > 0) {
    const answers = counted(status.unrecorded_inferences, 'answer');
    yield { level: 'error', message: `The proxy gave ${answers} that it could not record.` };
  }
  if (strays && strays.dead_letters > 0) {
    yield {
      level: 'warning',
      message: `${counted(strays.dead_letters, 'record')} on the log could not be read.`,
      see: { page: 'sql', params: { query: DEAD_LETTERS } },
    };
  }
}

function* ofPolicy(policy: PolicyStatus, exclusions: Exclusions[]): Generator<Alert> {
  const { name, holds, failure, phase, candidate } = policy;
  const see = { page: 'checkpoints', params: { policy: name } } as const;
  for (const hold of holds) {
    const level = hold.kind === 'paused' ? 'warning' : 'error';
    yield { level, message: `The training of ${name} is ${describeHold(hold)}`, see };
  }
  if (failure) {
    yield { level: 'error', message: `${failure.batch_id} was not trained: ${failure.reason}` };
  }
  if (phase === 'awaiting_approval' && candidate) {
    yield { level: 'warning', message: `${candidate.checkpoint} awaits your approval.`, see };
  }
  const message = warnOfLittleTrainable(policy, exclusions);
  if (message) {
    const params = { policy: name, status: 'excluded' };
    yield { level: 'warning', message, see: { page: 'episodes', params } };
  }
}
