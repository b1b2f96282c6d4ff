// The rewarder with 100,000 open episodes, then with a million: its pace, memory and recovery.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../../libs/client/client.js';
import { median } from '../../libs/stats/median.js';
import { check, whole, type Benchmark } from './benchmark.js';
import { withFolder, withProduct, type Product } from './product.js';
import { BATCH, EVENTS_PER_EPISODE, SteadyLog } from './state/steady-log.js';

const OPEN = { few: 100_000, many: 1_000_000 };
/** Timed at either size. Each one that opens has an old one close. */
const TURNOVER = 1_000_000;
const ROUNDS = 3;
const TARGET = { slowdown: 1.5, memory_gb: 2, recovery_seconds: 60 };
const FLAGS = ['--only', 'gateway,rewarder'];
const GIVE_UP_MS = 600_000;

interface Figures {
  event_us: number;
  event_cpu_us: number;
  memory_gb: number;
  recovery_seconds: number;
}

export const bench: Benchmark = async (print, scale) => {
  const scaled = (count: number): number => BATCH * Math.ceil((scale * count) / BATCH);
  const rounds = { few: [] as Figures[], many: [] as Figures[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const size of ['few', 'many'] as const) {
      const open = scaled(OPEN[size]);
      rounds[size].push(await withFolder((folder) => measure(folder, open, scaled(TURNOVER))));
      print(`${whole(open)} open: ${describe(rounds[size].at(-1)!)}`);
    }
  }
  const [few, many] = [mediansOf(rounds.few), mediansOf(rounds.many)];
  const slowdown = many.event_us / few.event_us;
  print(`medians: ${slowdown.toFixed(2)} times the time of an event; ${describe(many)}`);
  const ratio = Math.min(
    TARGET.slowdown / slowdown,
    TARGET.memory_gb / many.memory_gb,
    TARGET.recovery_seconds / many.recovery_seconds,
  );
  return { ratio, slowdown, few, many };
};

function mediansOf(rounds: Figures[]): Figures {
  const of = (name: keyof Figures): number => median(rounds.map((figures) => figures[name]));
  return {
    event_us: of('event_us'),
    event_cpu_us: of('event_cpu_us'),
    memory_gb: of('memory_gb'),
    recovery_seconds: of('recovery_seconds'),
  };
}

const describe = (figures: Figures): string =>
  `${figures.event_us.toFixed(1)} µs an event (${figures.event_cpu_us.toFixed(1)} of CPU), ` +
  `at most ${figures.memory_gb.toFixed(2)} GB, serving again in ${figures.recovery_seconds.toFixed(1)} s`;

async function measure(folder: string, open: number, turnover: number): Promise<Figures> {
  const log = new SteadyLog(folder, open);
  const [filled, end] = [await log.append(open), await log.append(turnover)];
  const steady = await withProduct({ folder, flags: FLAGS }, async (product) => {
    const [first, last] = [await reach(product, filled), await reach(product, end)];
    await product.stop('SIGKILL');
    check(last.offset > first.offset, 'the scale is too small to time');
    const events = (EVENTS_PER_EPISODE * turnover * (last.offset - first.offset)) / (end - filled);
    return {
      event_us: (1000 * (last.time - first.time)) / events,
      event_cpu_us: (1e6 * (last.cpu - first.cpu)) / events,
      peak: Math.max(first.peak, last.peak),
    };
  });

  const next = await log.append(BATCH);
  const began = performance.now();
  const recovered = await withProduct({ folder, flags: FLAGS }, (product) => reach(product, next));
  await log.verify();
  const { peak, ...pace } = steady;
  return {
    ...pace,
    memory_gb: Math.max(peak, recovered.peak) / 1e9,
    recovery_seconds: (recovered.time - began) / 1000,
  };
}

/** Waits until the rewarder has committed `wanted`, and watches the memory meanwhile. */
async function reach(
  product: Product,
  wanted: number,
): Promise<Record<'offset' | 'time' | 'cpu' | 'peak', number>> {
  const client = new Client(product.url);
  const deadline = performance.now() + GIVE_UP_MS;
  try {
    for (let peak = 0; ;) {
      await sleep(100);
      const { committed: offset } = (await client.offsets('rewarder'))[0]!;
      const time = performance.now();
      peak = Math.max(peak, product.memoryBytes());
      if (offset >= wanted) return { offset, time, cpu: product.cpuSeconds(), peak };
      check(time < deadline, `the rewarder stands at ${offset} of ${wanted}`);
    }
  } finally {
    await client.close();
  }
}
