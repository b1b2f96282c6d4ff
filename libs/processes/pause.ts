import { setTimeout as sleep } from 'node:timers/promises';

/** A timer that is set for longer than these 24 days fires at once. */
const LONGEST_MS = 2 ** 31 - 1;

/** Waits, but returns at once when `signal` aborts, so that a loop can stop promptly. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(Math.min(ms, LONGEST_MS), undefined, { signal }).catch(() => undefined);
}

/**
 * The wait until the next whole period, but at least a tenth of one. Idle loops that wake together
 * share the cost of waking, which is most of their cost.
 */
export function untilMultipleOf(periodMs: number): number {
  const least = periodMs / 10;
  return least + periodMs - ((performance.now() + least) % periodMs);
}
