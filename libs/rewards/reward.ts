import type { ClosedEpisode } from '../episodes/episode.js';
import { summarise, type Price, type Score } from '../episodes/summary.js';
import { InputError } from '../errors/errors.js';
import type { PolicyDefined, Reward } from '../records/types.js';
import { sum } from '../stats/sum.js';
import type { RewardDefinition } from './definition.js';
import { canMeasure, measure, measureFeedback, type Observed } from './measures.js';

/** Refuses a definition that `reward` could not apply. */
export function checkDefinition({ policy, terms }: PolicyDefined): void {
  const unknown = terms.find((term) => !canMeasure(term));
  if (unknown) throw new InputError(`policy ${policy} has an unknown measure, ${unknown.measure}`);
}

/** Prices an episode under the definition that it carries. */
export function reward(episode: ClosedEpisode): Reward {
  const { definition } = episode;
  const { feedback, ...summary } = summarise(episode);
  const isLeftOut = summary.ended_on_invalid_call && definition.on_invalid_call === 'exclude';
  return {
    type: 'reward',
    revision: 0,
    ...summary,
    ...price({ ...summary, feedback }, definition),
    excluded_reason: summary.excluded_reason ?? (isLeftOut ? 'invalid_tool_call' : null),
  };
}

/** Whatever moves a reward to the minimum is a term too, so that the terms always add up. */
export function price(episode: Observed, definition: RewardDefinition): Price {
  const { minimum, on_invalid_call, reward_version } = definition;
  const terms: Record<string, number> = {};
  const measures: Record<string, number> = {};
  for (const term of definition.terms) {
    const value = measure(term, episode);
    if (value !== null) measures[term.measure] = value;
    // Adding zero turns -0 into 0.
    terms[term.measure] = term.weight * (value ?? term.missing) + 0;
  }
  const total = sum(Object.values(terms));
  const forfeits = episode.ended_on_invalid_call && on_invalid_call === 'minimum';
  if (forfeits) terms.ended_on_invalid_call = minimum - total;
  else if (total < minimum) terms.floor = minimum - total;
  return {
    reward: forfeits ? minimum : Math.max(total, minimum),
    terms,
    measures,
    step_rewards: creditSteps(episode.feedback, definition),
    reward_version,
  };
}

/** A step earns what its feedback is worth over none, so a step that nobody scored earns 0. */
function creditSteps(feedback: Score[], { terms }: RewardDefinition): Record<string, number> {
  const steps = new Map<string, Score[]>();
  for (const score of feedback) {
    const step = score.inference_id;
    if (step !== null && !steps.get(step)?.push(score)) steps.set(step, [score]);
  }
  return Object.fromEntries(
    [...steps].flatMap(([step, scores]) => {
      const credits = terms.flatMap((term) => {
        const value = measureFeedback(term, scores);
        return value === null ? [] : term.weight * (value - term.missing);
      });
      return credits.length > 0 ? [[step, sum(credits)]] : [];
    }),
  );
}
