import { mean } from './mean.js';
import { sum } from './sum.js';

export interface Estimate {
  mean: number;
  standard_error: number;
}

/** Of independent values. */
export function estimate(values: readonly number[]): Estimate {
  const centre = mean(values);
  const variance = sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
  return { mean: centre, standard_error: Math.sqrt(variance / values.length) };
}
