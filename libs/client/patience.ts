import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../sdk/retry.js';

/** A gateway that is still overloaded after this long is reported. */
const PATIENCE_MS = 5 * 60_000;

interface Answered {
  status: number;
  headers: Record<string, string | string[] | undefined>;
}

/** Asks again for as long as the answer is a 429, which promises that nothing was done. */
export async function patiently<A extends Answered>(ask: () => Promise<A>): Promise<A> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const answer = await ask();
    const waitMs = 1000 * (Number(answer.headers['retry-after']) || 1) + backoffMs(1);
    if (answer.status !== 429 || performance.now() + waitMs > deadline) return answer;
    await sleep(waitMs);
  }
}
