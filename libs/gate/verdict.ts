import type { CheckpointEvaluated } from '../records/types.js';

export type Finding = Pick<CheckpointEvaluated, 'verdict' | 'reason'> &
  Partial<Pick<CheckpointEvaluated, 'measurements' | 'rollout_id' | 'comparisons' | 'examples'>>;

/** The event that records what a check found. */
export function evaluated(
  { policy, checkpoint }: Pick<CheckpointEvaluated, 'policy' | 'checkpoint'>,
  check: string,
  finding: Finding,
): CheckpointEvaluated {
  const empty = { measurements: {}, rollout_id: null, comparisons: [], examples: [] };
  return { type: 'checkpoint_evaluated', policy, checkpoint, check, ...empty, ...finding };
}
