// From sending `close` to seeing its reward, on the stream and in SQL, at half of the Tab rate.
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import type { Client } from '../../libs/client/client.js';
import type { Reward } from '../../libs/records/types.js';
import { check, percentile, whole, type Benchmark } from './benchmark.js';
import { withFolder, withProduct, type Product } from './product.js';
import { paced } from './traffic/pace.js';
import { postEvents } from './traffic/post.js';
import {
  EPISODES_PER_REQUEST,
  TAB_RATE,
  TabTraffic,
  type TabEpisode,
} from './traffic/tab-traffic.js';
import { checkTotals } from './traffic/totals.js';

const SECONDS = 90;
const WARM_UP_SECONDS = 10;
const REQUESTS_PER_SECOND = TAB_RATE / 2 / EPISODES_PER_REQUEST;
/** An episode is closed this many requests after its inference. */
const SIGNAL_DELAY = 50;
const TARGET_MS = { stream: 250, sql: 3000 };
const SQL_POLL_MS = 100;
const GIVE_UP_MS = 60_000;

export const bench: Benchmark = (print, scale) =>
  withFolder((folder) =>
    withProduct({ folder }, async (product) => {
      const run = new Run(product);
      try {
        const count = Math.ceil(REQUESTS_PER_SECOND * (WARM_UP_SECONDS + scale * SECONDS));
        await Promise.all([run.send(count), run.follow(count * EPISODES_PER_REQUEST), run.probe()]);
        await run.verify();
      } finally {
        await run.close();
      }
      const [stream, sql] = (['stream', 'sql'] as const).map((name) => {
        const times = run.times[name];
        const [median, p99, worst] = [0.5, 0.99, 1].map((share) => percentile(times, share));
        print(
          `${name}: median ${whole(median!)} ms, p99 ${whole(p99!)}, worst ${whole(worst!)}, ` +
            `of ${whole(times.length)} episodes`,
        );
        return { median_ms: median!, p99_ms: p99!, worst_ms: worst! };
      });
      const ratio = Math.min(TARGET_MS.stream / stream!.p99_ms, TARGET_MS.sql / sql!.worst_ms);
      return { ratio, stream, sql };
    }),
  );

class Run {
  readonly times = { stream: [] as number[], sql: [] as number[] };
  private readonly traffic = new TabTraffic();
  private readonly pool: Pool;
  private readonly client: Client;
  /** When each episode's `close` was due, until its reward comes. */
  private readonly closing = new Map<string, number>();
  private newest?: TabEpisode & { due: number };
  private readonly warmAt = performance.now() + 1000 * WARM_UP_SECONDS;
  private isOver = false;

  constructor({ url, client }: Product) {
    this.pool = new Pool(url, { connections: 256 });
    this.client = client;
  }

  async send(count: number): Promise<void> {
    const open: TabEpisode[][] = [];
    let left = count;
    const schedule = { count: count + SIGNAL_DELAY, perSecond: REQUESTS_PER_SECOND };
    await paced(schedule, (due) => {
      const begun = left-- > 0 ? this.traffic.begin() : null;
      if (begun) open.push(begun.episodes);
      const ending = !begun || open.length > SIGNAL_DELAY ? (open.shift() ?? []) : [];
      for (const { episode_id } of ending) this.closing.set(episode_id, due);
      if (ending[0]) this.newest = { ...ending[0], due };
      const signals = [this.traffic.suggestions(ending), this.traffic.closes(ending)];
      return postEvents(this.pool, [...(begun?.lines ?? []), ...signals]);
    }).finally(() => (this.isOver = true));
  }

  /** Reads the stream as a trainer does. */
  async follow(episodes: number): Promise<void> {
    for (let [seen, cursor] = [0, '']; seen < episodes;) {
      const path = `/v1/rewards?wait=${GIVE_UP_MS}ms${cursor && `&cursor=${cursor}`}`;
      const { body } = await this.pool.request({ path, method: 'GET' });
      const page = (await body.json()) as { records: Reward[]; cursor: string };
      check(page.records.length > 0, `the stream ended after ${seen} of ${episodes} rewards`);
      for (const { episode_id, close_reason } of page.records) {
        const due = this.closing.get(episode_id);
        check(due !== undefined && close_reason === 'close', `${episode_id} was not being closed`);
        this.closing.delete(episode_id);
        this.note('stream', due);
      }
      [seen, cursor] = [seen + page.records.length, page.cursor];
    }
  }

  /** Asks SQL for one episode after another. The time includes the query that found it. */
  async probe(): Promise<void> {
    while (!this.isOver) {
      // At no fixed point of the warehouse's rhythm.
      await sleep(500 * Math.random());
      if (!this.newest) continue;
      const { conversation_id, due } = this.newest;
      const query = `SELECT reward FROM episodes WHERE conversation_id = '${conversation_id}'`;
      while ((await this.client.rows(query)).length === 0) {
        check(performance.now() < due + GIVE_UP_MS, `${conversation_id} never reached SQL`);
        await sleep(SQL_POLL_MS);
      }
      this.note('sql', due);
    }
  }

  async verify(): Promise<void> {
    await this.client.settle();
    await checkTotals(this.client, this.traffic.sent);
  }

  async close(): Promise<void> {
    this.isOver = true;
    await this.pool.destroy();
  }

  private note(where: keyof Run['times'], due: number): void {
    if (due > this.warmAt) this.times[where].push(performance.now() - due);
  }
}
