import { InputError } from '../../errors/errors.js';
import { REPORT, type Snapshot } from '../snapshot.js';
import { failuresOf } from '../test-report.js';

const BASELINE_RUNS = 3;

export interface Baseline {
  /** Those that passed every time. */
  tests: string[];
  flaky: string[];
  failing: string[];
  /** How many failed at least once. */
  tolerated: number;
  slowestMs: number;
}

/** Runs the original a few times. Throws an `InputError` if no test can be relied on. */
export async function baselineOf(snapshot: Snapshot, signal: AbortSignal): Promise<Baseline> {
  const passes = new Map<string, number>();
  const failures = new Set<string>();
  let slowestMs = 0;
  for (let round = 0; round < BASELINE_RUNS; round++) {
    const began = performance.now();
    const { results, exceeded, output } = await snapshot.test({}, signal);
    slowestMs = Math.max(slowestMs, performance.now() - began);
    if (exceeded) throw new InputError('the tests did not end in time: raise --timeout');
    for (const name of failuresOf(results)) failures.add(name);
    for (const [name, passed] of results)
      passes.set(name, (passes.get(name) ?? 0) + Number(passed));
    if ([...passes.values()].some((count) => count > round)) continue;
    const fault =
      results.size > 0
        ? 'no test passes reliably'
        : `the command reported no test. It must print TAP, or write JUnit XML to ${REPORT}`;
    throw new InputError(
      `${fault}. It runs in the sandbox, on a copy with no build output: list its toolchain in ` +
        'sandbox.read_only, and any ignored file that it needs in --keep.\n' +
        `$ ${snapshot.manifest.command}\n${output.trim().slice(-1500)}`,
    );
  }
  const named = (test: (count: number) => boolean): string[] =>
    [...passes].flatMap(([name, count]) => (test(count) ? [name] : []));
  return {
    tests: named((count) => count === BASELINE_RUNS),
    flaky: named((count) => count > 0 && count < BASELINE_RUNS),
    failing: named((count) => count === 0),
    tolerated: failures.size,
    slowestMs,
  };
}
