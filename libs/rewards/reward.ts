import { CHEATED } from '../cheating/feedback.js';
import { isPastLimit, type ClosedEpisode } from '../episodes/episode.js';
import { summarise, type Price, type Score } from '../episodes/summary.js';
import { InputError } from '../errors/errors.js';
import type { PolicyDefined, Reward } from '../records/types.js';
import { sum } from '../stats/sum.js';
import type { RewardDefinition } from './definition.js';
import { fitting } from './fitting.js';
import {
  canMeasure,
  feedbackMeasure,
  measure,
  measureFeedback,
  type Observed,
} from './measures.js';

const CHEATED_MEASURE = feedbackMeasure(CHEATED);

/** Refuses a definition that `reward` could not apply. */
export function checkDefinition({ policy, terms }: PolicyDefined): void {
  const unknown = terms.find((term) => !canMeasure(term));
  if (unknown) throw new InputError(`policy ${policy} has an unknown measure, ${unknown.measure}`);
}

/** Prices an episode under the definition that it carries. */
export function reward(episode: ClosedEpisode): Reward {
  const { definition } = episode;
  const summary = summarise(episode);
  const events = episode.inferences.length + episode.signals.length;
  const priced = price(summary, definition, isPastLimit(events, definition));
  const isLeftOut = summary.ended_on_invalid_call && definition.on_invalid_call === 'exclude';
  // Spelt out, since spreading this many fields costs more than working them out.
  return fitting({
    type: 'reward',
    revision: 0,
    conversation_id: summary.conversation_id,
    episode_id: summary.episode_id,
    policy: summary.policy,
    checkpoint: summary.checkpoint,
    user_id: summary.user_id,
    scope: summary.scope,
    source: summary.source,
    group_id: summary.group_id,
    rollout_id: summary.rollout_id,
    arm: summary.arm,
    attributes: summary.attributes,
    started_at: summary.started_at,
    arrived_at: summary.arrived_at,
    closed_at: summary.closed_at,
    close_reason: summary.close_reason,
    edit_persistence: summary.edit_persistence,
    edit_size: summary.edit_size,
    dissatisfied: summary.dissatisfied,
    edits: summary.edits,
    tool_calls: summary.tool_calls,
    invalid_tool_calls: summary.invalid_tool_calls,
    declined_tool_calls: summary.declined_tool_calls,
    ended_on_invalid_call: summary.ended_on_invalid_call,
    latency_ms: summary.latency_ms,
    completion_length: summary.completion_length,
    reply: summary.reply,
    suggestion_outcome: summary.suggestion_outcome,
    inference_ids: summary.inference_ids,
    reward: priced.reward,
    terms: priced.terms,
    measures: priced.measures,
    step_rewards: priced.step_rewards,
    reward_version: priced.reward_version,
    excluded_reason: summary.excluded_reason ?? (isLeftOut ? 'invalid_tool_call' : null),
  });
}

/**
 * Whatever moves a reward to the minimum is a term too, so that the terms always add up. An episode
 * that `overflowed` its limit of events forfeits, since what was not counted could be any penalty.
 */
export function price(episode: Observed, definition: RewardDefinition, overflowed = false): Price {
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
  const cheated = (measures[CHEATED_MEASURE] ?? 0) > 0;
  const forfeits =
    cheated || overflowed || (episode.ended_on_invalid_call && on_invalid_call === 'minimum');
  if (cheated) terms.cheated = minimum - total;
  else if (overflowed) terms.too_many_events = minimum - total;
  else if (forfeits) terms.ended_on_invalid_call = minimum - total;
  else if (total < minimum) terms.floor = minimum - total;
  return {
    reward: forfeits ? minimum : Math.max(total, minimum),
    terms,
    measures,
    step_rewards:
      episode.feedback.length > 0 && !overflowed ? creditSteps(episode.feedback, definition) : {},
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
