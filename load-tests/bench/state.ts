// The rewarder with 100,000 open episodes, then with a million: its pace, memory and recovery.
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from '../../libs/stats/median.js';
import { check, whole, type Benchmark } from './benchmark.js';
import { withFolder, withProduct, type Product } from './product.js';
import { BATCH, EVENTS_PER_EPISODE, SteadyLog } from './state/steady-log.js';

const OPEN = { few: 100_000, many: 1_000_000 };
/** The episodes of a timed round, which spans several collections. Each has an old one close. */
const TURNOVER = 330_000;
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

type Mark = Record<'offset' | 'time' | 'cpu' | 'peak', number>;

export const bench: Benchmark = async (print, scale) => {
  const scaled = (count: number): number => BATCH * Math.ceil((scale * count) / BATCH);
  const run = async (open: number): Promise<Figures> => {
    const figures = await withFolder((folder) => measure(folder, open, scaled(TURNOVER)));
    print(`${whole(open)} open: ${describe(figures)}`);
    return figures;
  };
  const [few, many] = [await run(scaled(OPEN.few)), await run(scaled(OPEN.many))];
  const slowdown = many.event_us / few.event_us;
  print(`an event takes ${slowdown.toFixed(2)} times as long`);
  const ratio = Math.min(
    TARGET.slowdown / slowdown,
    TARGET.memory_gb / many.memory_gb,
    TARGET.recovery_seconds / many.recovery_seconds,
  );
  return { ratio, slowdown, few, many };
};

const describe = (figures: Figures): string =>
  `${figures.event_us.toFixed(1)} µs an event (${figures.event_cpu_us.toFixed(1)} of CPU), ` +
  `at most ${figures.memory_gb.toFixed(2)} GB, serving again in ${figures.recovery_seconds.toFixed(1)} s`;

async function measure(folder: string, open: number, turnover: number): Promise<Figures> {
  const log = new SteadyLog(folder, open);
  const ends = [await log.append(open)];
  while (ends.length <= ROUNDS) ends.push(await log.append(turnover));
  const eventsPerRecord = (EVENTS_PER_EPISODE * turnover) / (ends[1]! - ends[0]!);
  const marks = await withProduct({ folder, flags: FLAGS }, async (product) => {
    const reached: Mark[] = [];
    for (const end of ends) reached.push(await reach(product, end));
    await product.stop('SIGKILL');
    return reached;
  });
  const perEvent = (spent: 'time' | 'cpu'): number =>
    median(
      marks.slice(1).map((mark, index) => {
        const before = marks[index]!;
        check(mark.offset > before.offset, 'the scale is too small to time');
        return (mark[spent] - before[spent]) / (mark.offset - before.offset) / eventsPerRecord;
      }),
    );

  const next = await log.append(BATCH);
  const began = performance.now();
  const recovered = await withProduct({ folder, flags: FLAGS }, (product) => reach(product, next));
  await log.verify();
  return {
    event_us: 1e3 * perEvent('time'),
    event_cpu_us: 1e6 * perEvent('cpu'),
    memory_gb: Math.max(...[...marks, recovered].map(({ peak }) => peak)) / 1e9,
    recovery_seconds: (recovered.time - began) / 1000,
  };
}

/** Waits until the rewarder has committed `wanted`, and watches the memory meanwhile. */
async function reach(product: Product, wanted: number): Promise<Mark> {
  const deadline = performance.now() + GIVE_UP_MS;
  for (let peak = 0; ;) {
    await sleep(100);
    const { committed: offset } = (await product.client.offsets('rewarder'))[0]!;
    const time = performance.now();
    peak = Math.max(peak, product.memoryBytes());
    if (offset >= wanted) return { offset, time, cpu: product.cpuSeconds(), peak };
    check(time < deadline, `the rewarder stands at ${offset} of ${wanted}`);
  }
}
