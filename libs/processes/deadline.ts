/** The work's result, unless it takes longer than `ms`. The work itself is not ended. */
export async function withDeadline<T>(work: Promise<T>, ms: number, what: string): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`${what} did not answer in ${ms / 1000} s`)), ms);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** The work's result, unless `signal` aborts first. The work itself is not ended. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/**
 * Gives the work a signal that aborts with `stop`, or after `ms` with a `TimeoutError`. It stands in
 * for `AbortSignal.any` of an `AbortSignal.timeout`, whose timer Node 20 loses at a garbage collection.
 */
export async function withTimeout<T>(
  ms: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  stop.throwIfAborted();
  const limit = new AbortController();
  const abort = (): void => limit.abort(stop.reason);
  const timer = setTimeout(() => {
    limit.abort(new DOMException(`there was no answer in ${ms / 1000} s`, 'TimeoutError'));
  }, ms);
  stop.addEventListener('abort', abort);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', abort);
  }
}
