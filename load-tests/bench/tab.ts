// The most completions a second that the embedded pipeline carries from HTTP to SQL, unconfigured.
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { median } from '../../libs/stats/median.js';
import { check, seconds, whole, type Benchmark } from './benchmark.js';
import { withFolder, withProduct, type Product } from './product.js';
import { cpuSecondsOf, familyOf } from './resources.js';
import { LagMeter } from './traffic/lag-meter.js';
import { postEvents } from './traffic/post.js';
import { TAB_RATE, TabTraffic, type TabEpisode } from './traffic/tab-traffic.js';
import { checkTotals } from './traffic/totals.js';

const SECONDS = 300;
const PERIODS = 5;
/** The `tab` policy's window. No episode closes sooner, so this much is left out of the figures. */
const WINDOW_SECONDS = 30;
const CONNECTIONS = 16;
/** A signal is sent this many requests after its inference. */
const SIGNAL_DELAY = 100;
/** The load waits while any stage is further behind, so the rate is one that all of them hold. */
const MAX_LAG_SECONDS = 2;
const MAX_RATE = 3 * TAB_RATE;
const SAMPLE_MS = 250;

interface Period {
  rate: number;
  worst_lag_seconds: number;
  memory_gb: number;
  /** For each episode. */
  cpu_us: { services: number; clickhouse: number; load: number };
}

export const bench: Benchmark = (print, scale) =>
  withFolder((folder) =>
    withProduct({ folder }, async (product) => {
      const load = new Load(product);
      try {
        const measuring = async (): Promise<Period[]> => {
          await load.measure(WINDOW_SECONDS);
          const periods: Period[] = [];
          while (periods.length < PERIODS) {
            periods.push(await load.measure((scale * SECONDS) / PERIODS));
            print(describe(periods.at(-1)!));
          }
          return periods;
        };
        const periods = await load.during(measuring);
        const drain = (await seconds(() => load.drain())) - WINDOW_SECONDS;
        await checkTotals(product.client, load.traffic.sent);
        const { episodes } = load.traffic.sent;
        print(`all ${whole(episodes)} were in SQL ${drain.toFixed(1)} s after the last window`);
        const rates = periods.map(({ rate }) => rate);
        const slowest = Math.min(...rates);
        print(
          `median ${whole(median(rates))} episodes a second, and never under ${whole(slowest)}`,
        );
        return { ratio: median(rates) / TAB_RATE, slowest, episodes, periods };
      } finally {
        await load.close();
      }
    }),
  );

const describe = ({ rate, worst_lag_seconds, memory_gb, cpu_us }: Period): string =>
  `${whole(rate)} episodes a second; lag up to ${worst_lag_seconds.toFixed(1)} s; ` +
  `${memory_gb.toFixed(2)} GB; µs of CPU for each: services ${whole(cpu_us.services)}, ` +
  `ClickHouse ${whole(cpu_us.clickhouse)}, load ${whole(cpu_us.load)}`;

class Load {
  readonly traffic = new TabTraffic();
  private readonly pool: Pool;
  private readonly meter: LagMeter;
  private readonly unanswered: TabEpisode[][] = [];
  private lagSeconds = 0;
  private isOver = false;

  constructor(private readonly product: Product) {
    this.pool = new Pool(product.url, { connections: CONNECTIONS });
    this.meter = new LagMeter(product.client);
  }

  async during<T>(work: () => Promise<T>): Promise<T> {
    const senders = Array.from({ length: CONNECTIONS }, () => this.send());
    const [result] = await Promise.all([work().finally(() => (this.isOver = true)), ...senders]);
    return result;
  }

  async measure(duration: number): Promise<Period> {
    const before = this.counters();
    let worst = 0;
    while (performance.now() / 1000 < before.time + duration) {
      await sleep(SAMPLE_MS);
      this.lagSeconds = await this.meter.seconds();
      worst = Math.max(worst, this.lagSeconds);
    }
    const after = this.counters();
    const spent = (name: keyof typeof after): number => after[name] - before[name];
    const each = (name: keyof typeof after): number => (1e6 * spent(name)) / spent('episodes');
    return {
      rate: spent('episodes') / spent('time'),
      worst_lag_seconds: worst,
      memory_gb: this.product.memoryBytes() / 1e9,
      cpu_us: { services: each('services'), clickhouse: each('clickhouse'), load: each('load') },
    };
  }

  /** Resolves once every episode's reward can be queried. */
  async drain(): Promise<void> {
    await postEvents(this.pool, [this.traffic.suggestions(this.unanswered.flat())]);
    await sleep(1000 * WINDOW_SECONDS);
    for (let tries = 0; ; tries++) {
      const rewards = (await this.product.client.offsets('warehouse')).find(
        (o) => o.topic === 'rewards',
      );
      if (rewards!.committed >= this.traffic.sent.episodes) return;
      check(tries < 600, `only ${rewards!.committed} rewards came`);
      await sleep(100);
    }
  }

  async close(): Promise<void> {
    await this.pool.close();
  }

  private async send(): Promise<void> {
    const began = performance.now();
    while (!this.isOver) {
      const allowed = (MAX_RATE * (performance.now() - began)) / 1000;
      if (this.lagSeconds > MAX_LAG_SECONDS || this.traffic.sent.episodes > allowed) {
        await sleep(10);
        continue;
      }
      const { episodes, lines } = this.traffic.begin();
      if (this.unanswered.push(episodes) > SIGNAL_DELAY) {
        lines.push(this.traffic.suggestions(this.unanswered.shift()!));
      }
      await postEvents(this.pool, lines);
    }
  }

  private counters(): Record<'time' | 'episodes' | keyof Period['cpu_us'], number> {
    const [services, clickhouse] = familyOf(this.product.pid).map(cpuSecondsOf);
    return {
      time: performance.now() / 1000,
      episodes: this.traffic.sent.episodes,
      services: services!,
      clickhouse: clickhouse!,
      load: cpuSecondsOf(process.pid),
    };
  }
}
