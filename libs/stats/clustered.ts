import type { Estimate } from './estimate.js';

/**
 * A unit counts for its episodes, up to this many. Further ones say little that is new of one
 * person, and without a cap a few heavy users would be the whole sample.
 */
export const MAX_UNIT_WEIGHT = 10;

/** Sums over units, of each one's weight `w` and its mean `m`. They are all that a mean needs. */
export interface UnitSums {
  units: number;
  w: number;
  wm: number;
  ww: number;
  wwm: number;
  wwmm: number;
}

export const noUnits = (): UnitSums => ({ units: 0, w: 0, wm: 0, ww: 0, wwm: 0, wwmm: 0 });

/** SQL for each sum, over rows that are units with a weight in the column `w` and a mean in `m`. */
export const sumsOver = (w: string, m: string): Record<keyof UnitSums, string> => ({
  units: `countIf(${w} > 0)`,
  w: `sum(${w})`,
  wm: `sum(${w} * ${m})`,
  ww: `sum(${w} * ${w})`,
  wwm: `sum(${w} * ${w} * ${m})`,
  wwmm: `sum(pow(${w} * ${m}, 2))`,
});

/** A select list that gives `UnitSums`, over units with the columns `weight` and `m`. */
export const UNIT_SUMS = Object.entries(sumsOver('weight', 'm'))
  .map(([name, sql]) => `${sql} AS ${name}`)
  .join(', ');

/**
 * The weighted mean of at least two units, with an error that treats each unit as one draw. Units
 * that all agree do not show that no other could differ, so one more is supposed to, by `range`.
 */
export function clusteredMean({ units, w, wm, ww, wwm, wwmm }: UnitSums, range = 1): Estimate {
  const mean = wm / w;
  const squares = Math.max(0, wwmm - 2 * mean * wwm + mean * mean * ww);
  const variance = ((squares / (w * w)) * units) / (units - 1) + (range / units) ** 2;
  return { mean, standard_error: Math.sqrt(variance) };
}
