import { sigmoid } from '../follow-ups/model.js';
import { capOf } from '../stats/cap.js';
import { sum } from '../stats/sum.js';
import { BUCKETS, dot, type Vector } from './features.js';
import { grouped, type Label } from './labels.js';
import { NO_SCOPE } from './names.js';
import { regress, type Example } from './regression.js';

/** A scope's log odds are those of the pooled weights plus those of its own. */
export interface Weights {
  pooled: Vector;
  scopes: Map<string, Vector>;
}

export interface Fitting {
  pooledPenalty: number;
  /** How hard scopes may be pulled toward the pooled model. The labels choose, or else the first holds. */
  scopePenalties: number[];
  /** The same, for how much a scope likes everything. */
  scopeBiasPenalty: number;
  maxUserShare: number;
  /** How often each label's trust is worked out anew. With 0, all are trusted. */
  rounds: number;
}

export interface Fit extends Weights {
  scopePenalty: number;
  /** For each label, the chance that it was meant. */
  trust: Map<Label, number>;
  /** For each rater, the share of their labels that are meant, and not given at random. */
  reliability: Map<string, number>;
}

/** The two fixed penalties are those that load-tests/taste chooses. */
export const FITTING = {
  pooledPenalty: 1,
  scopePenalties: [30, 6, 1.2, 0.25],
  scopeBiasPenalty: 30,
  rounds: 2,
};

/** They bound a model's size, whatever the number of scopes. */
const MOST = { scopes: 1024, weights: 2 ** 14, weightsOfAllScopes: 2 ** 18 };

/** A cap below this many labels would let one newcomer's first label silence everybody else. */
const LEAST_CAP = 50;
const FOLDS = 3;
/** Even the best rater slips. */
const RELIABILITIES = Array.from({ length: 18 }, (_, step) => (step + 1) / 20);
/** The weight of the belief that a rater is reliable, in labels that prove it. */
const GOODWILL = 2;

export function oddsOf({ pooled, scopes }: Weights, scope: string, vector: Vector): number {
  const own = scopes.get(scope);
  return dot(vector, pooled) + (own ? dot(vector, own) : 0);
}

/**
 * Each label is either meant, and follows the model, or a coin's toss. How likely each is follows
 * from a model that has not seen the label, since one that has would agree with it.
 */
export function fit(labels: Label[], fitting: Fitting): Fit {
  const folds = foldsOf(labels);
  const trust = new Map(labels.map((label) => [label, 1]));
  const reliability = new Map<string, number>();
  let penalties = fitting.scopePenalties;
  for (let round = 0; round < fitting.rounds; round++) {
    const { penalty, chances } = crossValidate(folds, penalties, trust, fitting);
    penalties = [penalty];
    for (const [rater, own] of grouped(labels, ({ rater }) => rater)) {
      const share = reliabilityOf(own.map((label) => [chances.get(label)!, label.weight]));
      reliability.set(rater, share);
      for (const label of own) {
        const meant = share * chances.get(label)!;
        trust.set(label, meant / (meant + (1 - share) / 2));
      }
    }
  }
  const scopePenalty = penalties[0]!;
  return { ...fitPooled(labels, trust, fitting)(scopePenalty), scopePenalty, trust, reliability };
}

/** Stretches of each scope's time. Neighbours are often near copies, and would give each other away. */
function foldsOf(labels: Label[]): Label[][] {
  const folds = Array.from({ length: FOLDS }, (): Label[] => []);
  for (const own of grouped(labels, ({ scope }) => scope).values()) {
    const occasions = [...grouped(own, ({ occasion }) => occasion).values()];
    occasions.forEach((occasion, at) => {
      for (const label of occasion) folds[Math.floor((FOLDS * at) / occasions.length)]!.push(label);
    });
  }
  return folds;
}

/** The scopes' penalty that best predicts each fold from the others, and the chance that it gave each label. */
function crossValidate(
  folds: Label[][],
  penalties: number[],
  trust: Fit['trust'],
  fitting: Fitting,
): { penalty: number; chances: Map<Label, number> } {
  const trials = penalties.map((penalty) => ({
    penalty,
    chances: new Map<Label, number>(),
    loss: 0,
  }));
  for (const unseen of folds) {
    const withScopes = fitPooled(folds.filter((fold) => fold !== unseen).flat(), trust, fitting);
    const scales = scalesOf(unseen, fitting.maxUserShare);
    for (const trial of trials) {
      const weights = withScopes(trial.penalty);
      for (const label of unseen) {
        const { scope, vector, target, weight, rater } = label;
        const liked = Math.min(Math.max(sigmoid(oddsOf(weights, scope, vector)), 1e-6), 1 - 1e-6);
        trial.chances.set(label, target * liked + (1 - target) * (1 - liked));
        const likelihood = target * Math.log(liked) + (1 - target) * Math.log(1 - liked);
        trial.loss -= weight * scales.get(rater)! * likelihood;
      }
    }
  }
  return trials.reduce((best, trial) => (trial.loss < best.loss ? trial : best));
}

/** The most probable one, given the chance that the model gave each of the rater's labels. */
function reliabilityOf(labels: [chance: number, weight: number][]): number {
  const fits = RELIABILITIES.map(
    (share) =>
      GOODWILL * Math.log(share) +
      sum(labels.map(([chance, weight]) => weight * Math.log(share * chance + (1 - share) / 2))),
  );
  return RELIABILITIES[fits.indexOf(Math.max(...fits))]!;
}

/** Gives what then fits the scopes' weights, under a penalty, to what the pooled ones leave. */
function fitPooled(
  labels: Label[],
  trust: Fit['trust'],
  fitting: Fitting,
): (penalty: number) => Weights {
  const examplesOf = (some: Label[], base?: Vector): Example[] => {
    const scales = scalesOf(some, fitting.maxUserShare);
    return some.map((label) => ({
      vector: label.vector,
      target: label.target,
      weight: label.weight * scales.get(label.rater)! * trust.get(label)!,
      offset: base ? dot(label.vector, base) : 0,
    }));
  };
  const byScope = grouped(labels, ({ scope }) => scope);
  const pooled = regress(examplesOf(labels), {
    penalty: fitting.pooledPenalty,
    biasPenalty: fitting.pooledPenalty,
    most: MOST.weights,
    allows: sharedBy(byScope),
  });
  byScope.delete(NO_SCOPE);
  const largest = [...byScope].sort((a, b) => b[1].length - a[1].length).slice(0, MOST.scopes);
  const left = largest.map(([scope, own]) => ({ scope, examples: examplesOf(own, pooled) }));
  const restraint = {
    biasPenalty: fitting.scopeBiasPenalty,
    most: Math.min(MOST.weights, Math.floor(MOST.weightsOfAllScopes / largest.length)),
  };
  return (penalty) => ({
    pooled,
    scopes: new Map(
      left.map(({ scope, examples }) => [scope, regress(examples, { ...restraint, penalty })]),
    ),
  });
}

/** For each rater, what holds their labels to their share of the whole. */
function scalesOf(labels: Label[], share: number): Map<string, number> {
  const totals = new Map<string, number>();
  for (const { rater, weight } of labels) totals.set(rater, (totals.get(rater) ?? 0) + weight);
  const cap = Math.max(LEAST_CAP, capOf([...totals.values()], share));
  return new Map([...totals].map(([rater, total]) => [rater, Math.min(1, cap / total)]));
}

/** What only one scope has written gets no pooled weight, which every other scope would feel. */
function sharedBy(byScope: Map<string, Label[]>): (bucket: number) => boolean {
  const SHARED = -1;
  const owners = new Int32Array(BUCKETS);
  [...byScope].forEach(([scope, labels], at) => {
    const owner = scope === NO_SCOPE ? SHARED : at + 1;
    for (const { vector } of labels) {
      for (const bucket of vector.buckets) {
        owners[bucket] = owners[bucket] === 0 || owners[bucket] === owner ? owner : SHARED;
      }
    }
  });
  return (bucket) => owners[bucket] === SHARED;
}
