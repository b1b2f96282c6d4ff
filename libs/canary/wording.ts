import type { Comparison } from '../records/types.js';
import { rounded, signed } from '../text/numbers.js';
import { METRICS, type MetricName } from './metrics.js';

const signedPercent = (share: number): string => `${signed(100 * share, 2)}%`;

const isRatio = (metric: string): boolean => METRICS[metric as MetricName].isRatio === true;

/** A metric that is 0 in both arms, such as the edit rate of an autocomplete, says nothing. */
export const isTelling = ({ value, control }: Comparison): boolean => value !== 0 || control !== 0;

/** In the unit of the metric's limit. */
export function changeOf({ metric, change, low, high }: Comparison): string {
  const spell = isRatio(metric) ? signedPercent : signed;
  return `${spell(change)} [${spell(low)}, ${spell(high)}]`;
}

export function relativeOf(comparison: Comparison): string | null {
  const { relative_change: change, relative_low: low, relative_high: high } = comparison;
  if (change === null) return null;
  return `${signedPercent(change)} [${signedPercent(low!)}, ${signedPercent(high!)}]`;
}

export function limitIn({ metric, limit }: Comparison): string | null {
  if (limit === null) return null;
  return isRatio(metric) ? `${rounded(100 * limit)}%` : rounded(limit);
}

export function describe(comparison: Comparison): string {
  const { metric, against, value, control } = comparison;
  const levels = `${rounded(value)} against the ${against}'s ${rounded(control)}`;
  return `${metric} is ${levels}, a change of ${changeOf(comparison)}`;
}
