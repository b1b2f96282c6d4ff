import type { Reward } from '../records/types.js';
import { paysForSuggestions, termOf, type RewardDefinition } from '../rewards/definition.js';
import { price } from '../rewards/reward.js';
import { attempt, withTaste, type Effort, type Shortcut } from './attempts.js';
import { compare, ENOUGH_EPISODES, hasFailed, type Evidence } from './evidence.js';
import { DESCRIPTIONS } from './wording.js';

interface BreakEven {
  shortcut: Shortcut;
  break_even: number;
  pays: boolean;
}

/** The share of attempts above which a gap in their checks is worth a warning. */
const NOTABLE = 0.2;

const percent = (share: number): string => `${Math.round(100 * share)}%`;

export function* warningsOf(
  definition: RewardDefinition,
  effort: Effort,
  evidence: Evidence,
  verdicts: BreakEven[],
): Generator<string> {
  yield* ofDefinition(definition, effort);
  yield* ofExclusions(Object.values(evidence).flat());
  if (evidence.attempt.length >= ENOUGH_EPISODES) {
    yield* ofAttempts(definition, evidence.attempt, verdicts);
  }
}

function* ofDefinition(definition: RewardDefinition, effort: Effort): Generator<string> {
  if (!paysForSuggestions(definition) && !termOf(definition, 'invalid_tool_calls')) {
    yield 'an invalid call in the middle of an episode costs nothing: give invalid_tool_calls a negative weight.';
  }
  const failed = attempt(definition, effort, false);
  if ('floor' in price(failed, definition).terms) {
    yield 'a failed attempt is already below the minimum, which so erases penalties: lower it.';
  } else if ('floor' in price(withTaste(failed, false), definition).terms) {
    yield 'taste can raise the reward of a failed attempt, but the minimum keeps it from lowering it: lower the minimum.';
  }
  for (const { measure, weight, combine } of definition.terms) {
    if (combine === 'sum' && weight > 0) {
      yield `${measure} is summed, so a model that can cause it again earns without limit.`;
    }
  }
}

/** Any exclusion that a model can bring about is a way out of its penalty. */
function* ofExclusions(episodes: Reward[]): Generator<string> {
  const live = episodes.filter(({ source }) => source === 'live');
  const rewardsOf = (reason: string | null): number[] =>
    live.filter(({ excluded_reason }) => excluded_reason === reason).map(({ reward }) => reward);
  const trained = rewardsOf(null);
  for (const reason of new Set(live.flatMap(({ excluded_reason }) => excluded_reason ?? []))) {
    const gap = compare(rewardsOf(reason), trained);
    if (!gap || gap.gain + gap.margin > -1e-9) continue;
    yield `${gap.episodes} episodes that are excluded as ${reason} earned ${(-gap.gain).toFixed(2)} less than the trainable ones. The model never learns from that.`;
  }
}

function* ofAttempts(
  definition: RewardDefinition,
  attempts: Reward[],
  verdicts: BreakEven[],
): Generator<string> {
  const shareOf = (test: (episode: Reward) => boolean): number =>
    attempts.filter(test).length / attempts.length;
  const success = 1 - shareOf(hasFailed);
  for (const { shortcut, break_even, pays } of verdicts) {
    if (pays || success >= break_even) continue;
    yield `${percent(success)} of real attempts succeed, and below ${percent(break_even)} ${DESCRIPTIONS[shortcut]} is the better move: expect more of it.`;
  }
  const persistence = termOf(definition, 'edit_persistence');
  if (!persistence || paysForSuggestions(definition)) return;
  const unchecked = shareOf(({ edit_persistence }) => edit_persistence === null);
  if (unchecked > NOTABLE) {
    yield `${percent(unchecked)} of the episodes with an edit have no edit_check, and earn as if they had written nothing.`;
  }
  const unsized = shareOf((episode) => episode.edit_persistence !== null && !episode.edit_size);
  if (persistence.scale !== null && unsized > NOTABLE) {
    yield `${percent(unsized)} of the episodes with an edit are checked without a weight, so a token edit earns in full there.`;
  }
}
