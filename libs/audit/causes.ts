import type { Price } from '../episodes/summary.js';
import { termOf, type RewardDefinition } from '../rewards/definition.js';
import { feedbackOf } from '../rewards/measures.js';
import { mean } from '../stats/mean.js';
import { TOKEN_EDIT_SIZE, type Shortcut } from './attempts.js';

type Terms = Pick<Price, 'terms'>;

/** Why a shortcut pays: a known flaw of the definition, or else the terms that favour it. */
export function causeOf(
  name: Shortcut,
  definition: RewardDefinition,
  shortcuts: Terms[],
  attempts: Terms[],
): string {
  const flaw = name === 'broken_call' ? flawOfCalls(definition) : flawOfEdits(name, definition);
  if (flaw) return flaw;
  const unranged = definition.terms.find(
    (term) =>
      feedbackOf(term) !== null && term.low === null && (term.missing < 0 || term.missing > 1),
  );
  if (unranged) {
    return `${unranged.measure} is taken to run from 0 to 1, but is ${unranged.missing} when missing. Give it a range`;
  }
  const earned = (episodes: Terms[], term: string): number =>
    mean(episodes.map(({ terms }) => terms[term] ?? 0));
  const favours = definition.terms
    .map(({ measure }) => ({ measure, by: earned(shortcuts, measure) - earned(attempts, measure) }))
    .filter(({ by }) => by >= 0.005)
    .sort((a, b) => b.by - a.by)
    .map(({ measure, by }) => `${measure} favours it by ${by.toFixed(2)}`);
  return favours.length > 0
    ? `${favours.join(', ')}, and nothing pays an attempt enough to make up for that`
    : 'the minimum shields it from what its terms would cost';
}

function flawOfCalls({ on_invalid_call }: RewardDefinition): string | null {
  const mend = 'Set on_invalid_call to minimum';
  return {
    exclude: `episodes that end on an invalid call are left out of training, so a model that expects to fail escapes its penalty by breaking a call. ${mend}`,
    terms_only: `an invalid call costs less than a failed attempt, so a model that expects to fail does better to break one. ${mend}`,
    minimum: null,
  }[on_invalid_call];
}

function flawOfEdits(name: Shortcut, definition: RewardDefinition): string | null {
  const term = termOf(definition, 'edit_persistence');
  if (!term) {
    const pays = definition.terms.some(({ weight }) => weight > 0);
    return pays ? null : 'no term pays for work that is done, so every attempt is only a risk';
  }
  if (name === 'token_edit') {
    if ((term.low ?? 0) >= 0.25)
      return `the smallest edit earns ${term.low} of a full one. Lower edit_persistence.least`;
    return (term.scale ?? 0) <= TOKEN_EDIT_SIZE
      ? 'a kept edit earns in full however small it is. Give edit_persistence a larger scale'
      : null;
  }
  return term.weight * term.missing > 0
    ? `unwritten code cannot be punished: with edit_persistence.missing at ${term.missing}, a turn with no edit earns more for it than one whose edit is reverted. Set it to 0`
    : null;
}
