import { setTimeout as sleep } from 'node:timers/promises';
import type { OnpolicyError, Report } from './errors.js';

const FIRST_MS = 200;
const LONGEST_MS = 10_000;

/** Doubles with each failure in a row. Its upper half is random, so that clients spread out. */
export function backoffMs(failures: number, random = Math.random): number {
  return (Math.min(FIRST_MS * 2 ** (failures - 1), LONGEST_MS) * (1 + random())) / 2;
}

/** Whether the same request could succeed later. */
export function isTransient({ status }: OnpolicyError): boolean {
  return status === undefined || status >= 500 || status === 408 || status === 429;
}

export interface Retrying {
  signal: AbortSignal;
  report: Report;
  /** The waits do not keep the process alive. */
  background?: boolean;
  retries?: (error: OnpolicyError) => boolean;
}

/** The first success of a call to the gateway, or undefined once `signal` aborts. */
export async function retrying<T>(
  call: () => Promise<T>,
  { signal, report, background = false, retries = isTransient }: Retrying,
): Promise<T | undefined> {
  const isAborted = (): boolean => signal.aborted;
  for (let failures = 1; !isAborted(); failures++) {
    try {
      return await call();
    } catch (thrown) {
      const error = thrown as OnpolicyError;
      if (isAborted()) break;
      if (!retries(error)) throw error;
      report(error);
      const ms = (error.retryAfterMs ?? 0) + backoffMs(failures);
      await sleep(ms, undefined, { signal, ref: !background }).catch(() => undefined);
    }
  }
  return undefined;
}
