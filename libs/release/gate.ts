import type { CheckpointEvaluated, CheckpointPublished } from '../records/types.js';

/** Passes a candidate that stayed within `maxKl` of its parent, as its trainer measured it. */
export function judgeKl(candidate: CheckpointPublished, maxKl: number): CheckpointEvaluated {
  const { policy, checkpoint, parent, kl } = candidate;
  const subject = { type: 'checkpoint_evaluated', policy, checkpoint, check: 'kl' } as const;
  if (kl === null || !Number.isFinite(kl)) {
    return { ...subject, verdict: 'unknown', reason: 'no KL was reported', measurements: {} };
  }
  const passed = kl <= maxKl;
  return {
    ...subject,
    verdict: passed ? 'pass' : 'fail',
    reason: `KL from ${parent} is ${kl.toFixed(4)}, ${passed ? 'within' : 'past'} the bound of ${maxKl}`,
    measurements: { kl, max_kl: maxKl },
  };
}
