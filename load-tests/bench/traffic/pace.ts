import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Calls `send` `count` times at a steady rate, whether or not earlier calls have ended. Each is told
 * when it was due, so that a stall counts against all that it delayed.
 */
export async function paced(
  { count, perSecond }: { count: number; perSecond: number },
  send: (due: number) => Promise<void>,
): Promise<void> {
  const began = performance.now();
  const calls: Promise<void>[] = [];
  const failed = new AbortController();
  for (let index = 0; index < count && !failed.signal.aborted; index++) {
    const due = began + (1000 * index) / perSecond;
    if (due > performance.now()) await sleep(due - performance.now());
    calls.push(send(due).catch((error: unknown) => failed.abort(error)));
  }
  await Promise.all(calls);
  failed.signal.throwIfAborted();
}
