import { createHash } from 'node:crypto';
import type { PolicyDefined, RewardTerm } from '../records/types.js';

export type RewardDefinition = Pick<
  PolicyDefined,
  'reward_version' | 'minimum' | 'on_invalid_call' | 'terms'
>;

/** The version does not depend on the order in which the terms were written. */
export function versioned(definition: Omit<RewardDefinition, 'reward_version'>): RewardDefinition {
  const { minimum, on_invalid_call } = definition;
  const terms = definition.terms.toSorted((a, b) => (a.measure < b.measure ? -1 : 1));
  // Unset options are left out, so that adding an option changes no version.
  const stated = terms.map((term) =>
    Object.entries(term)
      .filter(([, value]) => value !== null)
      .sort(([a], [b]) => (a < b ? -1 : 1)),
  );
  const hash = createHash('sha256').update(JSON.stringify([minimum, on_invalid_call, stated]));
  return { reward_version: hash.digest('hex').slice(0, 12), minimum, on_invalid_call, terms };
}

export function termOf({ terms }: RewardDefinition, measure: string): RewardTerm | undefined {
  return terms.find((term) => term.measure === measure);
}

/** True of a definition for completions, as against one for turns that users answer. */
export function paysForSuggestions(definition: RewardDefinition): boolean {
  const has = (measure: string): boolean => termOf(definition, measure) !== undefined;
  return (has('accepted') || has('rejected')) && !has('dissatisfied');
}
