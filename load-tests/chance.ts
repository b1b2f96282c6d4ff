import type { Random } from '../libs/model/random.js';

/** A whole number from `low` to `high`, both included. */
export function between(low: number, high: number, random: Random): number {
  return low + Math.floor(random() * (high - low + 1));
}

export function pick<T>(items: readonly T[], random: Random): T {
  return items[between(0, items.length - 1, random)]!;
}
