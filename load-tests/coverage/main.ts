// node dist/load-tests/coverage/main.js [RUNS]
// How often each simulated scenario holds training, and how well the hold names an outage.
import { mean } from '../../libs/stats/mean.js';
import { runOnce, SCENARIOS, type Name, type Size } from './scenarios.js';

const SIZES: Size[] = [
  { users: 50, episodes: 2048, coverage: 0.8 },
  { users: 1000, episodes: 2048, coverage: 0.8 },
  { users: 1000, episodes: 2048, coverage: 0.3 },
  { users: 10_000, episodes: 20_000, coverage: 0.8 },
];

const runs = Number(process.argv[2] ?? 200);
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

console.log(['', ...SIZES.map((size) => Object.values(size).join(' / '))].join(' | '));
for (const name of Object.keys(SCENARIOS) as Name[]) {
  const cells = SIZES.map((size) => {
    const holds = Array.from({ length: runs }, (_, seed) => runOnce(name, size, seed) ?? []).flat();
    const held = percent(holds.length / runs);
    if (holds.length === 0 || !('outage' in SCENARIOS[name])) return held;
    const [named, excess] = [holds.map((hold) => hold.named), holds.map((hold) => hold.excess)];
    return `${held} (names ${percent(mean(named))}, excess ${percent(mean(excess))})`;
  });
  console.log([name, ...cells].join(' | '));
}
