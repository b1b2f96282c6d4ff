import { mean } from '../../stats/mean.js';
import { sum } from '../../stats/sum.js';

/** One logged decision. */
export interface Weighted {
  reward: number;
  /** How many times likelier the new policy is to act so than the one that did. */
  weight: number;
}

const weightsOf = (logged: readonly Weighted[]): number[] => logged.map(({ weight }) => weight);

/** Inverse propensity scoring: the new policy's mean reward, unbiased but noisy. */
export function ips(logged: readonly Weighted[]): number {
  return mean(logged.map(({ reward, weight }) => reward * weight));
}

/** Self-normalised IPS. It is steadier, and a constant added to every reward adds the same to it. */
export function snips(logged: readonly Weighted[]): number {
  return ips(logged) / mean(weightsOf(logged));
}

/** How many decisions of the new policy's own these are worth: (Σ w)² / Σ w². */
export function effectiveSampleSize(logged: readonly Weighted[]): number {
  const weights = weightsOf(logged);
  const squares = sum(weights.map((weight) => weight ** 2));
  return squares > 0 ? sum(weights) ** 2 / squares : 0;
}

/**
 * SNIPS less the logged mean, with its standard error by the delta method. Both are means of the
 * same rewards, so most of their noise cancels. Only clusters are taken to be independent.
 */
export function changeFromLogged(clusters: readonly (readonly Weighted[])[]): {
  change: number;
  standard_error: number;
} {
  const logged = clusters.flat();
  const estimate = snips(logged);
  const served = mean(logged.map(({ reward }) => reward));
  const meanWeight = mean(weightsOf(logged));
  const influence = ({ reward, weight }: Weighted): number =>
    (weight / meanWeight) * (reward - estimate) - (reward - served);
  const squares = sum(clusters.map((cluster) => sum(cluster.map(influence)) ** 2));
  const variance = (squares * clusters.length) / (clusters.length - 1);
  return { change: estimate - served, standard_error: Math.sqrt(variance) / logged.length };
}
