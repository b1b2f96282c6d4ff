// What a set of answers earns from simulated users, worked out with no pipeline.
import { estimate, type Estimate } from '../../libs/stats/estimate.js';
import { mean } from '../../libs/stats/mean.js';
import type { Answer } from './suggester.js';
import { react, type Pause, type Reaction } from './typists.js';

/** The `tab` preset. */
export const REWARDS: Record<Reaction, number> = { accepted: 0.75, rejected: -0.25, not_shown: 0 };

export interface Outcome {
  readonly reaction: Reaction;
  readonly text: string;
  readonly tokens: number;
}

export interface Summary {
  requests: number;
  shown: Estimate;
  /** Of the suggestions that were shown, as are `tokens`. */
  accept_rate: Estimate;
  tokens: number;
  /** For each request. */
  accepted_characters: Estimate;
  /** The share of accepted suggestions that are only whitespace. */
  blank: number;
  reward: Estimate;
}

export function outcomeOf(pause: Pause, answer: Answer): Outcome {
  const text = answer.at(-1)?.text ?? '';
  return { reaction: react(pause, text), text, tokens: answer.length };
}

export function summarise(outcomes: readonly Outcome[]): Summary {
  const isAccepted = ({ reaction }: Outcome): boolean => reaction === 'accepted';
  const isShown = ({ reaction }: Outcome): boolean => reaction !== 'not_shown';
  const shown = outcomes.filter(isShown);
  return {
    requests: outcomes.length,
    shown: estimate(outcomes.map(isShown).map(Number)),
    accept_rate: estimate(shown.map(isAccepted).map(Number)),
    tokens: mean(shown.map(({ tokens }) => tokens)),
    accepted_characters: estimate(outcomes.map((one) => (isAccepted(one) ? one.text.length : 0))),
    blank: mean(shown.filter(isAccepted).map(({ text }) => Number(text.trim() === ''))),
    reward: estimate(outcomes.map(({ reaction }) => REWARDS[reaction])),
  };
}

/** How much more `these` earn than `those`, which answer the same requests. */
export function gain(these: readonly Outcome[], those: readonly Outcome[]): Estimate {
  return estimate(
    these.map(({ reaction }, at) => REWARDS[reaction] - REWARDS[those[at]!.reaction]),
  );
}

/**
 * The plain alternative to learning: show the first `length` greedy tokens if they are likely
 * enough. The threshold is the best one for these very requests, which flatters it.
 */
export function bestThreshold(
  pauses: readonly Pause[],
  greedy: readonly Answer[],
  length: number,
): { threshold: number; outcomes: Outcome[] } {
  const requests = pauses.map((pause, at) => {
    const answer = greedy[at]!.slice(0, length);
    return { pause, probability: answer.at(-1)?.probability ?? 0, shown: outcomeOf(pause, answer) };
  });

  let best = { threshold: Infinity, total: 0 };
  let total = 0;
  const ranked = requests.toSorted((a, b) => b.probability - a.probability);
  for (const [at, { probability, shown }] of ranked.entries()) {
    total += REWARDS[shown.reaction];
    const isLastOfItsValue = ranked[at + 1]?.probability !== probability;
    if (isLastOfItsValue && total > best.total) best = { threshold: probability, total };
  }

  const { threshold } = best;
  const outcomes = requests.map(({ pause, probability, shown }) =>
    probability >= threshold ? shown : outcomeOf(pause, []),
  );
  return { threshold, outcomes };
}
