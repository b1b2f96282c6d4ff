import { setTimeout as sleep } from 'node:timers/promises';

interface Schedule {
  count: number;
  perSecond: number;
  /** Makes the calls arrive at random, where they would come steadily. */
  random?: () => number;
}

/**
 * Calls `send` `count` times, whether or not earlier calls have ended. Each is told when it was due,
 * so that a stall counts against all that it delayed.
 */
export async function paced(
  { count, perSecond, random }: Schedule,
  send: (due: number) => Promise<void>,
): Promise<void> {
  const pending = new Set<Promise<unknown>>();
  const failed = new AbortController();
  let due = performance.now();
  for (let index = 0; index < count && !failed.signal.aborted; index++) {
    // A timer may fire a fraction of a millisecond early.
    while (performance.now() < due) await sleep(due - performance.now());
    const call = send(due)
      .catch((error: unknown) => failed.abort(error))
      .finally(() => pending.delete(call));
    pending.add(call);
    due += (1000 * (random ? -Math.log(1 - random()) : 1)) / perSecond;
  }
  await Promise.all(pending);
  failed.signal.throwIfAborted();
}
