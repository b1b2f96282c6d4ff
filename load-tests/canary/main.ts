// node dist/load-tests/canary/main.js errors|gain [--users N] [--rollouts N] [--margin X]
// Measures the canary's error rates on simulated users, or how often it sees a small gain.
import { parseArgs } from 'node:util';
import { loadConfig } from '../../libs/config/load.js';
import { percent } from '../../libs/text/numbers.js';
import { MEAN_PERSISTENCE, OBSERVED, type Harm } from './population.js';
import { looksAt, outcomesOf, type Scenario } from './rollout.js';

/** What Cursor reported of edit persistence. */
const GAIN = 0.0228;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    users: { type: 'string', default: '20000' },
    rollouts: { type: 'string', default: '2000' },
    margin: { type: 'string' },
    only: { type: 'string', multiple: true, default: [...OBSERVED] },
  },
});
const [users, rollouts] = [Number(values.users), Number(values.rollouts)];
const { margin } = values;
const margins = margin && { reward: margin, edit_persistence: margin, dissatisfied: margin };
const policies = { default: margins ? { canary: { margins } } : {} };
const settings = loadConfig({ flags: { policies } as object }).policies.get('default')!;
const usual = { settings, users, looks: 144, incumbent: 'a checkpoint' };
const print = (line: string): void => void process.stdout.write(`${line}\n`);

function measure(name: string, harm: Harm): void {
  const shares = Object.entries(outcomesOf({ ...usual, harm }, rollouts));
  print(`${name}: ${shares.map(([outcome, share]) => `${outcome} ${percent(share)}`).join(', ')}`);
}

function seesGain(scenario: Scenario, seed: number): boolean {
  for (const { comparisons } of looksAt(scenario, seed)) {
    const found = comparisons.find(({ metric }) => metric === 'edit_persistence');
    if (found && found.low > 0) return true;
  }
  return false;
}

print(`${rollouts} rollouts, each of ${users} simulated users for a day`);
if (positionals[0] === 'gain') {
  const scenario = { ...usual, harm: { edit_persistence: -GAIN * MEAN_PERSISTENCE } };
  const seen = Array.from({ length: rollouts }, (_, seed) => seesGain(scenario, seed));
  print(
    `a gain of ${percent(GAIN)} was seen in ${percent(seen.filter(Boolean).length / rollouts)}`,
  );
} else {
  measure('identical', {});
  for (const metric of OBSERVED.filter((name) => values.only.includes(name))) {
    const limit = settings.canary.margins[metric]!;
    measure(`${metric} worse by the margin`, { [metric]: limit });
    measure(`${metric} worse by twice the margin`, { [metric]: 2 * limit });
  }
}
