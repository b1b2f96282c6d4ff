const Z = 1.959964;
const HALVINGS = 50;

/** Pairs of yes-or-no outcomes, counted by how the second differs from the first. */
export interface Pairs {
  pairs: number;
  lost: number;
  gained: number;
}

/**
 * The change in the share of yeses, with Tango's 95% score interval, corrected for continuity.
 * Unlike Wald's or a bootstrap's, it does not shrink to a point when few pairs differ, or none.
 */
export function pairedChange(counts: Pairs): { change: number; low: number; high: number } {
  const change = (counts.gained - counts.lost) / counts.pairs;
  const edgeTowards = (outside: number): number => {
    for (let inside = change, step = 0; step < HALVINGS; step++) {
      const middle = (inside + outside) / 2;
      if (rejects(counts, middle)) outside = middle;
      else inside = middle;
    }
    return outside;
  };
  return { change, low: edgeTowards(-1), high: edgeTowards(1) };
}

/** The score test of the hypothesis that the true change is `change`. At 0 it is McNemar's. */
function rejects({ pairs, lost, gained }: Pairs, change: number): boolean {
  // Under the hypothesis, the likeliest share of lost pairs solves a quadratic.
  const a = 2 * pairs;
  const b = (2 * pairs - gained + lost) * change - lost - gained;
  const c = -lost * change * (1 - change);
  const lostShare = (Math.sqrt(Math.max(0, b * b - 4 * a * c)) - b) / (2 * a);
  const variance = Math.max(0, pairs * (2 * lostShare + change * (1 - change)));
  return Math.abs(gained - lost - pairs * change) - 1 > Z * Math.sqrt(variance);
}
