import { sum } from './sum.js';

/**
 * The most that one of `totals` may count for, so that it is at most `share` of what they all then
 * count for, with `exempt`, which is never capped. Where they are too few for that, they count alike.
 */
export function capOf(totals: readonly number[], share: number, exempt = 0): number {
  const rising = totals.filter((total) => total > 0).sort((a, b) => a - b);
  let [cap, rest] = [Infinity, exempt];
  // Each step supposes that the `capped` largest are at the cap, and the others below it.
  for (let capped = rising.length; capped > 0; rest += rising[rising.length - capped--]!) {
    const room = 1 - capped * share;
    if (room <= 1e-9) continue;
    if (rest === 0) return rising[0]!;
    cap = Math.min(cap, (share * rest) / room);
  }
  return Math.min(cap, share * (sum(rising) + exempt));
}
