import { describeError, InputError } from '../errors/errors.js';
import { untilAborted, withDeadline, withTimeout } from '../processes/deadline.js';
import type { ReleaseCommand, RollBack } from '../release/decide.js';
import {
  isTrained,
  positionOf,
  rootOf,
  type Checkpoint,
  type Release,
} from '../release/release.js';
import type { Fleet } from './fleet.js';

/** How long a rollback waits for replicas that ought to have its checkpoint already. */
const PATIENCE_MS = 500;
/** How long it waits for a proposed model's server, which may have been shut down since. */
const ELSEWHERE_MS = 5000;

/** Null once the checkpoint can take the traffic, and otherwise why it is lost. */
export type Revive = (checkpoint: Checkpoint, isParent: boolean) => Promise<string | null>;

/**
 * A rollback to a checkpoint that can serve. If the one that it would restore is lost, an operator
 * is told how far back to go, and an automatic rollback goes that far.
 */
export async function restorable(
  release: Release,
  command: RollBack,
  revive: Revive,
): Promise<ReleaseCommand> {
  const { lineage, alarm, requests } = release;
  const causes: string[] = [];
  let position = positionOf(release, command.checkpoint);
  for (; position > 0; position--) {
    const cause = await revive(lineage[position - 1]!, position === lineage.length - 1);
    if (cause === null) break;
    causes.push(cause);
  }
  if (causes.length === 0) return command;

  const { checkpoint } = lineage[position]!;
  const restored = lineage[position - 1]?.checkpoint ?? rootOf(release);
  const request = requests.find(
    (each) => each.action === 'rollback' && each.checkpoint === command.checkpoint,
  );
  if (request && alarm?.checkpoint !== command.checkpoint) {
    const reason = `${causes[0]}. Roll back ${checkpoint} instead, which restores ${restored}`;
    return { type: 'refuse', request, reason };
  }
  const reason = `${command.checkpoint}: ${command.reason}; back to ${restored}, since ${causes[0]}`;
  return { ...command, checkpoint, reason };
}

/** Replicas that are down are left to be reconciled. Throws if none can tell of an older adapter. */
export function reviveOn(fleet: Fleet, signal: AbortSignal, patienceMs = PATIENCE_MS): Revive {
  return async (checkpoint, isParent) => {
    const lost = (cause: unknown): string =>
      `${checkpoint.checkpoint} cannot serve: ${describeError(cause)}`;
    if (!isTrained(checkpoint)) {
      const asked = withTimeout(ELSEWHERE_MS, signal, (limit) => fleet.prepare(checkpoint, limit));
      const finding = await asked.catch((error: unknown) => {
        signal.throwIfAborted();
        return { verdict: 'fail', reason: lost(error) };
      });
      return finding.verdict === 'pass' ? null : finding.reason;
    }

    const errors: unknown[] = [];
    const holds = fleet.replicas.map((replica) => replica.hold(checkpoint));
    const all = Promise.all(
      holds.map((hold) => hold.catch((error: unknown) => errors.push(error))),
    );
    const first = Promise.any(holds).then(
      () => true,
      () => false,
    );
    if (!isParent) await untilAborted(first, signal);
    await withDeadline(untilAborted(all, signal), patienceMs, 'a replica').catch(() => undefined);
    signal.throwIfAborted();
    if (errors.length < holds.length) return null;
    const refusal = errors.find((error) => error instanceof InputError);
    if (refusal) return lost(refusal);
    if (isParent) return null;
    throw new Error(`no replica has loaded ${checkpoint.checkpoint}`, { cause: errors[0] });
  };
}
