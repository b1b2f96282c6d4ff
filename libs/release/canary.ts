import type { CanaryStarted } from '../records/types.js';
import type { Release } from './release.js';

/** Only a candidate that passed can be a canary. Starting it again changes its share: a ramp. */
export function withCanary(state: Release, canary: CanaryStarted): Release {
  const { cycle } = state;
  if (cycle.phase !== 'evaluated' || cycle.evaluation.verdict !== 'pass') return state;
  if (cycle.candidate.checkpoint !== canary.checkpoint) return state;
  return { ...state, cycle: { ...cycle, canary } };
}
