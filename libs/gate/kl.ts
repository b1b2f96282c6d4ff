import type { CheckpointPublished } from '../records/types.js';
import type { Finding } from './verdict.js';

/** Passes a candidate that stayed within `maxKl` of its parent, as its trainer measured it. */
export function judgeKl({ parent, kl }: CheckpointPublished, maxKl: number): Finding {
  if (kl === null || !Number.isFinite(kl))
    return { verdict: 'unknown', reason: 'no KL was reported' };
  const passed = kl <= maxKl;
  return {
    verdict: passed ? 'pass' : 'fail',
    reason: `KL from ${parent} is ${kl.toFixed(4)}, ${passed ? 'within' : 'past'} the bound of ${maxKl}`,
    measurements: { kl, max_kl: maxKl },
  };
}
