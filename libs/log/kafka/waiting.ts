/** What `promise` gives, or undefined if the time or the signal comes first. */
export function within<T>(
  promise: Promise<T>,
  ms: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  let giveUp!: () => void;
  const gaveUp = new Promise<undefined>((resolve) => (giveUp = () => resolve(undefined)));
  const timer = ms === Infinity ? undefined : setTimeout(giveUp, Math.min(ms, 2 ** 31 - 1));
  if (signal?.aborted) giveUp();
  signal?.addEventListener('abort', giveUp);
  return Promise.race([promise, gaveUp]).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  });
}
