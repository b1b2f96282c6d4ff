import { termOf, type RewardDefinition } from '../rewards/definition.js';
import type { Measure } from '../rewards/measures.js';
import { price } from '../rewards/reward.js';
import { attempt, withTaste, type Effort } from './attempts.js';

/** The sign that a weight must have, where no user could want the other. */
const SIGNS: Partial<Record<Measure, number>> = {
  edit_persistence: 1,
  accepted: 1,
  taste: 1,
  dissatisfied: -1,
  rejected: -1,
  invalid_tool_calls: -1,
  declined_tool_calls: -1,
  latency: -1,
};

/** What makes a definition wrong even for a model that takes no shortcut. */
export function* faultsOf(definition: RewardDefinition, effort: Effort): Generator<string> {
  for (const [measure, sign] of Object.entries(SIGNS)) {
    const weight = termOf(definition, measure)?.weight ?? 0;
    if (weight * sign < 0) {
      yield `${measure} has the weight ${weight}, which pays for what users do not want. Change its sign.`;
    }
  }
  const earns = (works: boolean): number =>
    price(attempt(definition, effort, works), definition).reward;
  if (earns(true) <= earns(false)) {
    yield 'an attempt that works earns no more than one that fails. Check the weights and the minimum.';
  } else {
    const scored = (works: boolean): number =>
      price(withTaste(attempt(definition, effort, works), !works), definition).reward;
    if (scored(true) <= scored(false)) {
      yield 'an attempt that fails but pleases the reward model earns as much as one that works and does not. Lower the weight of taste.';
    }
  }
}
