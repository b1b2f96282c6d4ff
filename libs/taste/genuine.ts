import type { ObservedInference, ObservedSignal } from '../records/types.js';
import { scoreIdOf, TASTE } from './names.js';

/**
 * An episode's feedback, less the scores that are not the reward model's own for it: those that a
 * client sent, which name no model, and those of a resent inference, which may have met a model
 * that its first copy did not.
 */
export function withGenuineScores(
  feedback: ObservedSignal[],
  inferences: ObservedInference[],
): ObservedSignal[] {
  if (!feedback.some(({ name }) => name === TASTE)) return feedback;
  const arrivals = new Map(inferences.map(({ id, arrived_at }) => [scoreIdOf(id), arrived_at]));
  return feedback.filter(
    ({ id, name, scorer_version, arrived_at }) =>
      name !== TASTE || (scorer_version !== null && arrivals.get(id) === arrived_at),
  );
}
