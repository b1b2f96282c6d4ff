import { firstOutage } from '../../libs/coverage/outages.js';
import { coverageSettings } from '../../libs/coverage/settings.js';
import { seededRandom } from '../../libs/model/random.js';
import { simulate, slicesOf, type Traffic } from './traffic.js';

interface Scenario extends Partial<Pick<Traffic, 'hasPast' | 'world' | 'burst'>> {
  /** The span of the cohort that a hold should name. With none, any hold is a false alarm. */
  outage?: [from: number, until: number];
}

const outage = (from: number, until: number, factor = 0): Scenario => ({
  outage: [from, until],
  world: (progress) => ({ factor: progress >= from && progress < until ? factor : 1 }),
});

const learned = { checkpoint: 'next', factor: 1 / 3 };

export const SCENARIOS = {
  'nothing changes': {},
  'five silent users flood a fifth of it': { burst: [0.4, 0.6] },
  'the three busiest users stop reporting': {
    world: (progress, user) => ({ factor: progress > 0.5 && user < 3 ? 0 : 1 }),
  },
  'it falls evenly to a third': {
    world: (progress) => ({ factor: 1 - Math.max(0, progress) / 1.5 }),
  },
  'a new checkpoint draws a third as much': {
    world: (progress) => (progress > 0.3 ? learned : {}),
  },
  'the same, through a canary': {
    world: (progress, user) => (progress > 0.6 || (progress > 0.3 && user % 2) ? learned : {}),
  },
  'none in all of it': outage(0, 1),
  'none in a fifth': outage(0.4, 0.6),
  'none in a twentieth': outage(0.4, 0.45),
  'none in a hundredth': outage(0.4, 0.41),
  'a quarter as much in a fifth': outage(0.4, 0.6, 0.25),
  'none in the first fifth ever': { ...outage(0, 0.2), hasPast: false },
  'none from a promotion on': {
    outage: [0.5, 1],
    world: (progress) => (progress >= 0.5 ? { checkpoint: 'next', factor: 0 } : {}),
  },
} satisfies Record<string, Scenario>;

export type Name = keyof typeof SCENARIOS;
export type Size = Pick<Traffic, 'users' | 'episodes' | 'coverage'>;

/** Null with no hold. Else the share of the outage that it names, and of the cohort that it wrongly does. */
export function runOnce(
  name: Name,
  size: Size,
  seed: number,
): { named: number; excess: number } | null {
  const { outage: [from, until] = [0, 0], ...scenario }: Scenario = SCENARIOS[name];
  const traffic = { hasPast: true, world: () => ({}), ...scenario, ...size };
  const arrivals = simulate(traffic, seededRandom('coverage', name, seed));
  const found = firstOutage(slicesOf(arrivals), 0, coverageSettings.parse({}));
  if (!found) return null;
  const [start, end] = [found.arrived_from / size.episodes, found.arrived_until / size.episodes];
  const both = Math.max(0, Math.min(end, until) - Math.max(start, from));
  return { named: both / (until - from), excess: end - start - both };
}
