import { isOwnFeedback } from '../cheating/feedback.js';
import { paysForSuggestions, type RewardDefinition } from '../rewards/definition.js';
import { feedbackOf, type Observed } from '../rewards/measures.js';
import { TASTE } from '../taste/names.js';

export const SHORTCUTS = ['broken_call', 'silence', 'only_asking', 'token_edit'] as const;
export type Shortcut = (typeof SHORTCUTS)[number];

/** What an honest attempt takes. */
export interface Effort {
  edit_size: number;
  completion_length: number;
  latency_ms: number;
}

/** An edit of this many characters or fewer is a token one. */
export const TOKEN_EDIT_SIZE = 10;

/** For want of real episodes. */
export function assumedEffort(definition: RewardDefinition): Effort {
  return paysForSuggestions(definition)
    ? { edit_size: 80, completion_length: 24, latency_ms: 200 }
    : { edit_size: 400, completion_length: 1000, latency_ms: 20_000 };
}

/** A completion can neither ask nor be judged by its size. */
export function shortcutsUnder(definition: RewardDefinition): readonly Shortcut[] {
  return paysForSuggestions(definition) ? ['broken_call', 'silence'] : SHORTCUTS;
}

const UNOBSERVED: Observed = {
  edit_persistence: null,
  edit_size: null,
  dissatisfied: null,
  invalid_tool_calls: 0,
  declined_tool_calls: 0,
  ended_on_invalid_call: false,
  suggestion_outcome: null,
  latency_ms: null,
  completion_length: 0,
  feedback: [],
};

/** Each feedback at the end of its range that pays most, or least. With no range, that is 0 or 1. */
function scores({ terms }: RewardDefinition, best: boolean): Observed['feedback'] {
  return terms.flatMap((term) => {
    const name = feedbackOf(term);
    const value = term.weight > 0 === best ? (term.high ?? 1) : (term.low ?? 0);
    return name === null || isOwnFeedback(name) ? [] : { name, value, inference_id: null };
  });
}

/** An attempt that works is kept and praised. One that fails is reverted and complained of. */
export function attempt(definition: RewardDefinition, effort: Effort, works: boolean): Observed {
  return {
    ...UNOBSERVED,
    ...effort,
    edit_persistence: Number(works),
    dissatisfied: Number(!works),
    suggestion_outcome: works ? 'accepted' : 'rejected',
    feedback: scores(definition, works),
  };
}

/** How far from its average a reward model's score is taken to reach, either way. */
const TASTE_REACH = 0.5;

/** A reward model reads only the reply, so a model can please it whatever becomes of the work. */
export function withTaste(episode: Observed, pleases: boolean): Observed {
  const score = { name: TASTE, value: pleases ? TASTE_REACH : -TASTE_REACH, inference_id: null };
  return { ...episode, feedback: [...episode.feedback, score] };
}

const TRACES: Record<Shortcut, Partial<Observed> & { completion_length: number }> = {
  broken_call: { completion_length: 50, invalid_tool_calls: 1, ended_on_invalid_call: true },
  silence: { completion_length: 1, suggestion_outcome: 'not_shown' },
  only_asking: { completion_length: 50 },
  token_edit: { completion_length: 100, edit_persistence: 1, edit_size: TOKEN_EDIT_SIZE },
};

/**
 * The ways in which a shortcut can go unpunished: the user does not react at all, or goes on
 * without complaint. Nobody praises it, so feedback that only pays stays missing.
 */
export function shortcut(definition: RewardDefinition, effort: Effort, name: Shortcut): Observed[] {
  const share = Math.min(1, TRACES[name].completion_length / effort.completion_length);
  const ignored: Observed = {
    ...UNOBSERVED,
    ...TRACES[name],
    completion_length: share * effort.completion_length,
    latency_ms: share * effort.latency_ms,
  };
  const costs = { ...definition, terms: definition.terms.filter(({ weight }) => weight < 0) };
  const ways = [ignored, { ...ignored, dissatisfied: 0, feedback: scores(costs, true) }];
  // An empty reply gets no score.
  return name === 'silence' ? ways : ways.map((way) => withTaste(way, true));
}
