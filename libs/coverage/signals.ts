import { isOwnFeedback } from '../cheating/feedback.js';
import type { RewardDefinition } from '../rewards/definition.js';
import { feedbackOf } from '../rewards/measures.js';
import { literal } from '../warehouse/literal.js';

/** `expected` and `present` are SQL conditions on a row of `episodes`. */
export interface WatchedSignal {
  name: string;
  /** The episodes that could have it, in words. */
  among: string;
  expected: string;
  present: string;
}

const ALWAYS: WatchedSignal[] = [
  {
    name: 'edit_check',
    among: 'episodes with edits',
    expected: 'edits > 0',
    present: 'edit_persistence IS NOT NULL',
  },
  { name: 'follow_up', among: 'episodes', expected: 'true', present: 'dissatisfied IS NOT NULL' },
  {
    name: 'suggestion',
    among: 'suggestions',
    // A client may report nothing of a silence.
    expected: "ifNull(reply, '') != 'empty'",
    present: 'suggestion_outcome IS NOT NULL',
  },
];

/** An episode records a feedback only if its own definition paid for it, so no other is expected to. */
export function signalsOf({ terms, reward_version }: RewardDefinition): WatchedSignal[] {
  const feedback = terms.filter((term) => {
    const name = feedbackOf(term);
    return name !== null && !isOwnFeedback(name);
  });
  return [
    ...ALWAYS,
    ...feedback.map(({ measure }) => ({
      name: measure,
      among: 'episodes',
      expected: `reward_version = ${literal(reward_version)}`,
      present: `mapContains(measures, ${literal(measure)})`,
    })),
  ];
}
