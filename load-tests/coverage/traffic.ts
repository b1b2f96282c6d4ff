import { SLICING } from '../../libs/coverage/slices.js';
import type { Cell, Slice } from '../../libs/coverage/window.js';
import type { Random } from '../../libs/model/random.js';

export interface Arrival {
  time: number;
  unit: number;
  checkpoint: string;
  covered: boolean;
}

/** What holds at one moment. `progress` runs from -1 to 0 over the last cohort, and to 1 over this. */
export type World = (
  progress: number,
  user: number,
) => {
  /** Scales every user's own rate. */
  factor?: number;
  checkpoint?: string;
};

export interface Traffic {
  users: number;
  /** In each of the two cohorts. */
  episodes: number;
  /** The mean of the users' rates. */
  coverage: number;
  /** Whether there is an earlier cohort. */
  hasPast: boolean;
  world: World;
  /** Takes nine in ten episodes of this span for five users who never report. */
  burst?: [from: number, until: number];
}

const SESSION = 5;
const AT_ONCE = 8;

/**
 * Simulated users of very unequal activity (Zipf's law), who come in sessions. A tenth never report,
 * and the others' rates differ. An episode's time is its number, and this cohort begins at 0.
 */
export function simulate(traffic: Traffic, random: Random): Arrival[] {
  const { users, episodes, coverage, hasPast, world, burst } = traffic;
  const mean = coverage / 0.9;
  const rates = Array.from({ length: users }, () =>
    random() < 0.1 ? 0 : mean + (2 * random() - 1) * Math.min(mean, 1 - mean),
  );
  const draw = (): number => Math.floor((users + 1) ** random()) - 1;
  const active = Array.from({ length: AT_ONCE }, draw);
  const first = hasPast ? -episodes : 0;
  return Array.from({ length: episodes - first }, (_, at): Arrival => {
    const [time, seat] = [first + at, Math.floor(random() * AT_ONCE)];
    const progress = time / episodes;
    if (random() < 1 / SESSION) active[seat] = draw();
    const isBurst = burst && progress >= burst[0] && progress < burst[1] && random() < 0.9;
    const unit = isBurst ? users + Math.floor(random() * 5) : active[seat]!;
    const { factor = 1, checkpoint = 'base' } = world(progress, unit);
    return { time, unit, checkpoint, covered: random() < (rates[unit] ?? 0) * factor };
  });
}

/** As the warehouse slices arrivals that each have an instant of their own. */
export function slicesOf(arrivals: Arrival[], since = 0): Slice[] {
  const past = arrivals.filter(({ time }) => time < since).slice(-SLICING.past_episodes);
  return [past, arrivals.filter(({ time }) => time >= since)].flatMap((part) => {
    const size = Math.max(SLICING.fewest_episodes, Math.ceil(part.length / SLICING.slices));
    return Array.from({ length: Math.ceil(part.length / size) }, (_, at) =>
      toSlice(part.slice(at * size, (at + 1) * size)),
    );
  });
}

function toSlice(arrivals: Arrival[]): Slice {
  const cells = new Map<string, Cell>();
  for (const { unit, checkpoint, covered } of arrivals) {
    const key = `${unit} ${checkpoint}`;
    const cell = cells.get(key) ?? { unit, checkpoint, episodes: 0, covered: 0 };
    cells.set(key, cell);
    cell.episodes += 1;
    cell.covered += Number(covered);
  }
  const hash = ({ unit }: Cell): number => Math.imul(unit + 1, 0x9e3779b1);
  return {
    arrived_from: arrivals[0]!.time,
    arrived_until: arrivals.at(-1)!.time + 1,
    cells: [...cells.values()].sort((a, b) => hash(a) - hash(b)).slice(0, SLICING.cells),
  };
}
