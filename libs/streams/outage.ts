import { withDeadline } from '../processes/deadline.js';

/** The log or the warehouse failed or kept silent. The same request may succeed later. */
export class Outage extends Error {
  override readonly name = 'Outage';
}

/** Runs `work` for at most `timeoutMs`, and reports any failure as an `Outage` with `message`. */
export async function orOutage<T>(
  message: string,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const over = new AbortController();
  try {
    return await withDeadline(work(over.signal), timeoutMs, 'it');
  } catch (cause) {
    throw new Outage(message, { cause });
  } finally {
    over.abort();
  }
}
