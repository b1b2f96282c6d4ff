import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { seededRandom } from '../../../libs/model/random.js';
import { check } from '../benchmark.js';
import { requestOf, type Case } from './cases.js';

const PATIENCE_MS = 30_000;
const MAX_CONNECTIONS = 256;

/** Calls one address in an open loop: a slow answer holds back no later call. */
export class Load {
  /** How many calls it has made. */
  calls = 0;
  private readonly pool: Pool;
  private readonly random = seededRandom(2);

  constructor(
    url: string,
    private readonly cases: Case[],
    private readonly headers: Record<string, string> = {},
  ) {
    this.pool = new Pool(url, { connections: MAX_CONNECTIONS, headersTimeout: PATIENCE_MS });
  }

  /** Calls arrive at random. Gives the milliseconds from when each was due to its answer's end. */
  async run(rate: number, seconds: number): Promise<number[]> {
    const latencies: number[] = [];
    const count = Math.ceil(rate * seconds);
    let failure: Error | undefined;
    const pending = new Set<Promise<unknown>>();
    let due = performance.now();
    for (let sent = 0; sent < count && !failure; sent++) {
      const since = (due -= (1000 * Math.log(1 - this.random())) / rate);
      while (performance.now() < due) await sleep(due - performance.now());
      const call = this.call()
        .then(() => latencies.push(performance.now() - since))
        .catch((error: unknown) => (failure ??= error as Error))
        .finally(() => pending.delete(call));
      pending.add(call);
    }
    await Promise.all(pending);
    if (failure) throw failure;
    return latencies;
  }

  async call(): Promise<void> {
    const number = this.calls++;
    const given = this.cases[number % this.cases.length]!;
    const { statusCode, body } = await this.pool.request({
      path: '/v1/chat/completions',
      method: 'POST',
      headers: { 'content-type': 'application/json', ...this.headers },
      body: JSON.stringify(requestOf(number, given)),
    });
    const text = await body.text();
    check(statusCode === 200, `status ${statusCode}: ${text}`);
    const { choices } = JSON.parse(text) as { choices: [{ message: { content: string } }] };
    check(choices[0].message.content === given.completion, `call ${number} got ${text}`);
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
