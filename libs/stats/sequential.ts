import type { Estimate } from './estimate.js';

export interface Interval {
  low: number;
  high: number;
}

/** The half-width of a 95% interval, in standard errors, for one look that was planned ahead. */
export const ONE_LOOK = 1.959964;

/**
 * The half-width, in standard errors, of an interval that misses the truth with probability `alpha`
 * at most, however often one looks: Robbins' boundary for a normal mixture. It is narrowest, about 3
 * at 5%, when the error is a third of `scale`, which must be chosen before the data are seen.
 */
export function anyLook(standard_error: number, scale: number, alpha: number): number {
  const information = (scale / standard_error) ** 2;
  return Math.sqrt((1 + 1 / information) * Math.log((1 + information) / alpha ** 2));
}

export function intervalOf({ mean, standard_error }: Estimate, halfWidth: number): Interval {
  return { low: mean - halfWidth * standard_error, high: mean + halfWidth * standard_error };
}

/** Of independent estimates. */
export function difference(a: Estimate, b: Estimate): Estimate {
  return { mean: a.mean - b.mean, standard_error: Math.hypot(a.standard_error, b.standard_error) };
}

/**
 * (a - b) / |b|, with Fieller's interval, which allows for the error in `b`. Null where `b` cannot be
 * told from 0, since the interval then has no bounds.
 */
export function relativeChange(
  a: Estimate,
  b: Estimate,
  halfWidth: number,
): (Interval & { change: number }) | null {
  const [errorA, errorB] = [halfWidth * a.standard_error, halfWidth * b.standard_error];
  const divisor = b.mean ** 2 - errorB ** 2;
  if (divisor <= 0) return null;
  const spread = Math.sqrt(errorA ** 2 * divisor + (errorB * a.mean) ** 2) / divisor;
  const centre = Math.sign(b.mean) * ((a.mean * b.mean) / divisor - 1);
  const change = (a.mean - b.mean) / Math.abs(b.mean);
  return { change, low: centre - spread, high: centre + spread };
}
