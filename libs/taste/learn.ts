import { createHash } from 'node:crypto';
import { sigmoid } from '../follow-ups/model.js';
import type { TasteModel } from '../records/types.js';
import { mean } from '../stats/mean.js';
import { dot, FORMAT, type Vector } from './features.js';
import { fit, FITTING, oddsOf, type Fit } from './fit.js';
import { aucOf, splitByTime, weightedMean } from './held-out.js';
import { grouped, labelsOf, type Feedback, type Label } from './labels.js';
import { NO_SCOPE } from './names.js';
import { pairKey, questionsOf } from './questions.js';
import { PRECISION } from './regression.js';

export type Edition = Pick<TasteModel, 'policy' | 'generation' | 'labelled_until'>;
type Trial = Pick<TasteModel, 'held_out' | 'auc' | 'pooled_auc'>;

/** The share of each scope's labels that the trial fit sees. */
const SEEN = 0.8;

/** A model's parts, with the pooled one last. None if there is no label. */
export function learn(feedback: Feedback, edition: Edition, maxUserShare: number): TasteModel[] {
  const labels = labelsOf(feedback);
  if (labels.length === 0) return [];
  const fitting = { ...FITTING, maxUserShare };
  const [earlier, later] = splitByTime(labels, SEEN);
  const trials = trialsOf(fit(earlier, fitting), later);
  const fitted = fit(labels, fitting);

  const labelsIn = grouped(labels, ({ scope }) => scope);
  const newestFirst = feedback.episodes.toSorted((a, b) => b.time - a.time);
  const episodesIn = grouped(newestFirst, ({ scope }) => scope);
  const judged = new Set(feedback.judgements.map(({ winner, loser }) => pairKey(winner, loser)));
  const parts = [...fitted.scopes, [NO_SCOPE, fitted.pooled] as const].map(([scope, weights]) => {
    const isPooled = scope === NO_SCOPE;
    const penalty = isPooled ? fitting.pooledPenalty : fitted.scopePenalty;
    const odds = (vector: Vector): number => oddsOf(fitted, scope, vector);
    const [own, episodes] = [labelsIn.get(scope) ?? [], episodesIn.get(scope) ?? []];
    return {
      scope,
      ...countsOf(isPooled ? labels : own, fitted),
      ...overall(isPooled ? [...trials.values()] : [trials.get(scope) ?? UNTRIED]),
      centre: mean((isPooled ? newestFirst : episodes).map(({ vector }) => sigmoid(odds(vector)))),
      questions: questionsOf({ episodes, labels: own, odds, penalty, judged }),
      buckets: [...weights.buckets],
      weights: Array.from(weights.values, (weight) => Math.round(PRECISION * weight)),
    };
  });
  const hash = createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  const version = `taste-${edition.generation}-${hash.slice(0, 8)}`;
  return parts.map((part) => ({
    type: 'taste_model',
    ...edition,
    version,
    format: FORMAT,
    ...part,
  }));
}

const UNTRIED: Trial = { held_out: 0, auc: null, pooled_auc: null };

function trialsOf(trial: Fit, unseen: Label[]): Map<string, Trial> {
  return new Map(
    [...grouped(unseen, ({ scope }) => scope)].map(([scope, own]) => [
      scope,
      {
        held_out: own.length,
        auc: aucOf(own, ({ vector }) => oddsOf(trial, scope, vector)),
        pooled_auc: aucOf(own, ({ vector }) => dot(vector, trial.pooled)),
      },
    ]),
  );
}

/** Across scopes, an AUC would rise by merely knowing which of them accept most. */
function overall(trials: Trial[]): Trial {
  return {
    held_out: trials.reduce((total, { held_out }) => total + held_out, 0),
    auc: weightedMean(trials.map(({ auc, held_out }) => [auc, held_out])),
    pooled_auc: weightedMean(trials.map(({ pooled_auc, held_out }) => [pooled_auc, held_out])),
  };
}

function countsOf(
  labels: Label[],
  { trust, reliability }: Fit,
): Pick<TasteModel, 'labels' | 'pairs' | 'doubted' | 'raters' | 'unreliable_raters'> {
  const raters = new Set(labels.flatMap(({ user_id, rater }) => (user_id === null ? [] : rater)));
  return {
    labels: labels.length,
    pairs: labels.filter(({ isPair }) => isPair).length,
    doubted: labels.filter((label) => trust.get(label)! < 0.5).length,
    raters: raters.size,
    unreliable_raters: [...raters].filter((rater) => reliability.get(rater)! < 0.5).length,
  };
}
