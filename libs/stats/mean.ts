import { sum } from './sum.js';

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}
