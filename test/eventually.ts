import { setTimeout as sleep } from 'node:timers/promises';

/** Retries an assertion until it holds. The bound is against hangs, and asserts no speed. */
export async function eventually<T>(check: () => Promise<T> | T): Promise<T> {
  for (const deadline = Date.now() + 90_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
