import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, but returns at once when `signal` aborts, so that a loop can stop promptly. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}
