import type { Score, Summary } from '../episodes/summary.js';
import type { RewardTerm } from '../records/types.js';
import { mean } from '../stats/mean.js';
import { sum } from '../stats/sum.js';
import { TASTE } from '../taste/names.js';

/** What a definition can know of an episode. */
export type Observed = Pick<
  Summary,
  | 'edit_persistence'
  | 'edit_size'
  | 'dissatisfied'
  | 'invalid_tool_calls'
  | 'declined_tool_calls'
  | 'ended_on_invalid_call'
  | 'suggestion_outcome'
  | 'latency_ms'
  | 'completion_length'
  | 'feedback'
>;

type Measurement = (episode: Observed, term: RewardTerm) => number | null;

const suggestionWas =
  (outcome: string): Measurement =>
  ({ suggestion_outcome }) =>
    suggestion_outcome === null ? null : Number(suggestion_outcome === outcome);

/** What a term can pay for, besides feedback. Null means that it was not observed. */
const MEASURES = {
  /** A change smaller than the scale earns in proportion, but no less than the term's least share. */
  edit_persistence: ({ edit_persistence: kept, edit_size: size }, { scale, low }) =>
    kept === null || size === null || scale === null
      ? kept
      : kept * Math.min(1, Math.max(low ?? 0, size / scale)),
  dissatisfied: (episode) => episode.dissatisfied,
  invalid_tool_calls: (episode) => episode.invalid_tool_calls,
  declined_tool_calls: (episode) => episode.declined_tool_calls,
  accepted: suggestionWas('accepted'),
  rejected: suggestionWas('rejected'),
  latency: ({ latency_ms }, { scale }) => (latency_ms === null ? null : latency_ms / (scale ?? 1)),
  /** Concave, so that one more token costs a hard task less than an easy one. */
  length: ({ completion_length: tokens }, { scale }) =>
    tokens === 0 ? null : Math.log1p(tokens / (scale ?? 1)),
  /** The mean of the reward model's scores, so that more inferences earn no more. */
  taste: ({ feedback }) => {
    const scores = feedback.filter(({ name }) => name === TASTE);
    return scores.length > 0
      ? mean(scores.map(({ value }) => Math.max(-1, Math.min(value, 1))))
      : null;
  },
} satisfies Record<string, Measurement>;

export type Measure = keyof typeof MEASURES;

const COMBINATIONS = {
  latest: (values) => values.at(-1)!,
  mean,
  sum,
  min: (values) => values.reduce((a, b) => Math.min(a, b)),
  max: (values) => values.reduce((a, b) => Math.max(a, b)),
} satisfies Record<string, (values: number[]) => number>;

export type Combination = keyof typeof COMBINATIONS;

/** Clients' numbers are held to this, so that no sum of rewards or of their squares overflows. */
const LIMIT = 1e12;

const FEEDBACK = 'feedback.';

export const feedbackMeasure = (name: string): string => FEEDBACK + name;

/** The name of the feedback that a term pays for, if it is such a term. */
export function feedbackOf({ measure }: RewardTerm): string | null {
  return measure.startsWith(FEEDBACK) ? measure.slice(FEEDBACK.length) : null;
}

export function canMeasure(term: RewardTerm): boolean {
  return feedbackOf(term) === null
    ? Object.hasOwn(MEASURES, term.measure)
    : Object.hasOwn(COMBINATIONS, term.combine ?? '');
}

export function measure(term: RewardTerm, episode: Observed): number | null {
  if (feedbackOf(term) !== null) return measureFeedback(term, episode.feedback);
  const measurement: Measurement = MEASURES[term.measure as Measure];
  const value = measurement(episode, term);
  return value === null ? null : Math.min(value, LIMIT);
}

export function measureFeedback(term: RewardTerm, scores: Score[]): number | null {
  const wanted = feedbackOf(term);
  const values = scores
    .filter(({ name }) => name === wanted)
    .map(({ value }) => Math.min(Math.max(value, term.low ?? -LIMIT), term.high ?? LIMIT));
  return values.length > 0 ? COMBINATIONS[term.combine as Combination](values) : null;
}
