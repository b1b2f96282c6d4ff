import { pause } from '../processes/pause.js';
import { liveOf, trialOf, type Release } from '../release/release.js';
import type { Releases } from '../release/releases.js';

const POLL_MS = 200;

/** Does work for a release's candidate, but ends it and gives null once that trial is over. */
export async function unlessDropped<T>(
  releases: Pick<Releases, 'of' | 'catchUp'>,
  release: Release,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | null> {
  const stands = (): boolean => {
    const now = releases.of(release.policy);
    // A proposed model outlasts its incumbent's rollback, and then starts again.
    return (
      trialOf(now)?.candidate === trialOf(release)?.candidate && liveOf(now) === liveOf(release)
    );
  };
  const over = new AbortController();
  const signal = AbortSignal.any([stop, over.signal]);
  const watch = async (): Promise<void> => {
    while (!signal.aborted && stands()) {
      // An outage of the log costs no work.
      await releases.catchUp({ waitMs: POLL_MS, signal }).catch(() => pause(POLL_MS, signal));
    }
    over.abort();
  };
  void watch();
  try {
    const result = await work(signal);
    return stands() ? result : null;
  } catch (error) {
    if (stands()) throw error;
    return null;
  } finally {
    over.abort();
  }
}
