import type { Policy } from '../config/config.js';
import type { CheckpointEvaluated } from '../records/types.js';
import { isTrained, type Trial } from '../release/release.js';
import type { Finding } from './verdict.js';

export const SUITE = 'suite:';

export type Check = 'kl' | 'probe' | `${typeof SUITE}${string}` | 'off_policy' | 'gate';

type Settings = Pick<Policy, 'mode' | 'gate'>;
type Progress = Pick<Trial, 'candidate' | 'checks'>;

/** The first check that a candidate lacks. They go from cheap to dear, and stop at a failure. */
export function nextCheck({ candidate, checks }: Progress, { mode, gate }: Settings): Check | null {
  if (checks.gate) {
    // It may have passed in `train` mode, which loads nothing.
    return mode === 'release' && checks.gate.verdict === 'pass' && !checks.probe ? 'probe' : null;
  }
  if (resultsOf(checks).some(blocks)) return 'gate';
  const suites = Object.keys(gate.suites).map((name): Check => `${SUITE}${name}`);
  const planned: (Check | false)[] = [
    isTrained(candidate) && 'kl',
    (mode === 'release' || suites.length > 0) && 'probe',
    ...suites,
    isTrained(candidate) && gate.off_policy.max_episodes > 0 && 'off_policy',
  ];
  return planned.filter((check) => check !== false).find((check) => !checks[check]) ?? 'gate';
}

/** The gate's own verdict, from those of its checks. */
export function sumUp({ candidate, checks }: Progress): Finding {
  const results = resultsOf(checks);
  const measurements = checks.kl?.measurements ?? {};
  const blocking = results.find(blocks);
  if (blocking) return { verdict: blocking.verdict, reason: blocking.reason, measurements };

  const reasons = results.filter(({ check }) => check !== 'probe').map(({ reason }) => reason);
  if (!results.some(({ check }) => check.startsWith(SUITE))) {
    const rest = isTrained(candidate) ? 'KL and the monitors' : 'the probe and the monitors';
    reasons.push(`with no suite, the gate is ${rest}`);
  }
  return { verdict: 'pass', reason: reasons.join('; '), measurements };
}

function resultsOf(checks: Trial['checks']): CheckpointEvaluated[] {
  return Object.values(checks).filter((result) => result !== undefined);
}

/** A measurement may be too weak to tell. KL and the probe have no such excuse. */
function blocks({ check, verdict }: CheckpointEvaluated): boolean {
  return check === 'kl' || check === 'probe' ? verdict !== 'pass' : verdict === 'fail';
}
