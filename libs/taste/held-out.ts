import { areaUnderCurve } from '../follow-ups/training/metrics.js';
import { sum } from '../stats/sum.js';
import { grouped, type Label } from './labels.js';

/** Takes labels in order of time, and parts each scope's occasions after `share` of them. */
export function splitByTime(labels: Label[], share: number): [earlier: Label[], later: Label[]] {
  const later = new Set<Label>();
  for (const own of grouped(labels, ({ scope }) => scope).values()) {
    const occasions = [...grouped(own, ({ occasion }) => occasion).values()];
    for (const label of occasions.slice(Math.ceil(share * occasions.length)).flat()) {
      later.add(label);
    }
  }
  return [labels.filter((label) => !later.has(label)), labels.filter((label) => later.has(label))];
}

/**
 * The chance that what was liked outscores what was not, a tie counting half. Verdicts are compared
 * with each other, and a pair's sides with each other. Null if nothing can be compared.
 */
export function aucOf(labels: Label[], score: (label: Label) => number): number | null {
  const verdicts = labels.filter(({ isPair }) => !isPair);
  const area = areaUnderCurve(
    verdicts.map((label) => ({ probability: score(label), label: label.target >= 0.5 ? 1 : 0 })),
  );
  return weightedMean([
    [area, sum(verdicts.map(({ weight }) => weight))],
    ...labels
      .filter(({ isPair }) => isPair)
      .map((pair): [number, number] => [(1 + Math.sign(score(pair))) / 2, pair.weight]),
  ]);
}

/** Of the values that are not null. */
export function weightedMean(values: [value: number | null, weight: number][]): number | null {
  const known = values.filter(([value]) => value !== null);
  const total = sum(known.map(([, weight]) => weight));
  return total > 0 ? sum(known.map(([value, weight]) => value! * weight)) / total : null;
}
