import { Pool } from 'undici';
import { seededRandom } from '../../../libs/model/random.js';
import { check } from '../benchmark.js';
import { paced } from '../traffic/pace.js';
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
    const schedule = { count: Math.ceil(rate * seconds), perSecond: rate, random: this.random };
    await paced(schedule, async (due) => {
      await this.call();
      latencies.push(performance.now() - due);
    });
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
