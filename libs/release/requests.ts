import { z } from 'zod';
import { quote } from '../errors/spelling.js';
import type { OperatorRequested } from '../records/types.js';
import { BASE, canaryOf, isCleared, liveOf, positionOf, rootOf, trialOf } from './release.js';
import type { Release, ReleaseEvent } from './release.js';
import type { Mode } from './settings.js';

export const reason = z.string().trim().min(1).max(2000).describe('Kept with the event.');

export const operatorRequest = z
  .strictObject({
    action: z.enum(['promote', 'rollback', 'pause', 'resume']),
    checkpoint: z
      .string()
      .max(256)
      .optional()
      .describe(
        'Default: the candidate to promote; the canary, or else the live one, to roll back.',
      ),
    reason,
    wait: z
      .number()
      .min(0)
      .max(60)
      .default(10)
      .describe("Seconds to await the controller's answer."),
  })
  .refine(({ action, checkpoint }) => checkpoint === undefined || isForController(action), {
    path: ['checkpoint'],
    error: 'only promote and rollback take one',
  });

type Action = OperatorRequested['action'];

/** What came of a request. */
export interface Operation {
  request: OperatorRequested;
  /** One that is `pending` stands on the log, and the next controller to run will answer it. */
  outcome: 'done' | 'refused' | 'pending';
  /** The controller's event. A pause or a resumption needs none. */
  answer: ReleaseEvent | null;
  live: string;
}

export function isForController(action: Action): boolean {
  return action === 'promote' || action === 'rollback';
}

/** The checkpoint that a request means if it names none. */
export function subjectOf(state: Release, action: Action): string | null {
  if (action === 'rollback') return canaryOf(state)?.checkpoint ?? liveOf(state);
  return action === 'promote' ? (trialOf(state)?.candidate.checkpoint ?? null) : null;
}

/** Why a request is not worth putting on the log. */
export function whyRefuse(state: Release, mode: Mode, request: OperatorRequested): string | null {
  const { action, checkpoint } = request;
  if (action === 'rollback') return whyNotRollBack(state, checkpoint!);
  if (action !== 'promote') return null;
  if (mode !== 'release') return `the mode of ${state.policy} is ${mode}, not release`;
  const candidate = subjectOf(state, action);
  return candidate === null || candidate === checkpoint
    ? whyNotPromote(state)
    : `the candidate of ${state.policy} is ${candidate}, not ${quote(checkpoint)}`;
}

/** An operator may cut a canary short, but can overrule neither the gate nor the probe. */
export function whyNotPromote(state: Release): string | null {
  const trial = trialOf(state);
  if (!trial) return `${state.policy} has no candidate`;
  if (state.halt) return `${state.policy} is halted; resume it first`;
  if (state.shared?.halt) return `${state.shared.halt.policy} is halted; resume it first`;
  const { checkpoint } = trial.candidate;
  return isCleared(trial) ? null : `${checkpoint} has not passed the gate and the probe`;
}

function whyNotRollBack(state: Release, checkpoint: string): string | null {
  if (trialOf(state, checkpoint) || positionOf(state, checkpoint) >= 0) return null;
  const { policy } = state;
  if (state.shared && checkpoint === rootOf(state)) {
    const [first] = state.lineage;
    return first
      ? `${checkpoint} is the shared checkpoint; to return to it, name ${first.checkpoint}`
      : `${policy} serves the shared checkpoint, so there is nothing of its own to roll back`;
  }
  if (checkpoint !== BASE || state.shared) {
    return (
      `${quote(checkpoint)} is neither the candidate of ${policy} nor in its lineage, so it may ` +
      `have been rolled back already; ${liveOf(state)} is live`
    );
  }
  return liveOf(state) === BASE
    ? `${policy} serves its base model, so there is nothing to roll back`
    : `the base model cannot be rolled back; to return to it, name ${state.lineage[0]!.checkpoint}`;
}

export function isPending({ requests }: Release, request: OperatorRequested): boolean {
  return requests.some(
    ({ action, checkpoint }) => action === request.action && checkpoint === request.checkpoint,
  );
}

/** What ended a request, among its policy's events since. It need not have been the request's doing. */
export function settlementOf(
  { action, checkpoint }: OperatorRequested,
  events: ReleaseEvent[],
): Pick<Operation, 'outcome' | 'answer'> {
  const answer = events.find((event) => {
    switch (event.type) {
      case 'checkpoint_rolled_back':
        return event.checkpoint === checkpoint || event.dropped.includes(checkpoint!);
      case 'checkpoint_rejected':
        return event.checkpoint === checkpoint;
      case 'checkpoint_promoted':
        return event.checkpoint === checkpoint && action === 'promote';
      case 'request_refused':
        return event.checkpoint === checkpoint && event.action === action;
      default:
        return event.type === 'lineage_started';
    }
  });
  const isDone =
    action === 'promote'
      ? answer?.type === 'checkpoint_promoted'
      : answer?.type !== 'request_refused';
  return { outcome: isDone ? 'done' : 'refused', answer: answer ?? null };
}
