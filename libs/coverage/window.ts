/** The episodes of one unit, a user or a conversation, that one checkpoint served in one slice. */
export interface Cell {
  unit: number;
  checkpoint: string;
  episodes: number;
  /** Those that had the signal. */
  covered: number;
}

/** Episodes that arrived one after another. No instant lies in two slices. */
export interface Slice {
  arrived_from: number;
  arrived_until: number;
  cells: Cell[];
}

/** Coverage over some slices. Each unit has one vote in it, however many episodes it had. */
export class Window {
  /** The sum of the units' own shares. */
  covered = 0;
  private readonly tallies = new Map<number, { episodes: number; covered: number }>();

  constructor(slices: Slice[] = []) {
    for (const slice of slices) this.add(slice);
  }

  get units(): number {
    return this.tallies.size;
  }

  get share(): number {
    return Math.min(1, Math.max(0, this.covered / this.units));
  }

  add({ cells }: Slice): void {
    for (const { unit, episodes, covered } of cells) {
      let tally = this.tallies.get(unit);
      if (tally) this.covered -= tally.covered / tally.episodes;
      else this.tallies.set(unit, (tally = { episodes: 0, covered: 0 }));
      tally.episodes += episodes;
      tally.covered += covered;
      this.covered += tally.covered / tally.episodes;
    }
  }
}

/**
 * The log-likelihood ratio of two rates against one. It takes each unit for a single coin, which is
 * the most that a share can vary, so it overstates nothing however alike a unit's episodes are.
 */
export function evidenceOfChange(a: Window, b: Window): number {
  const pooled = (a.covered + b.covered) / (a.units + b.units);
  const term = (p: number, q: number): number => (p > 1e-9 ? p * Math.log(p / q) : 0);
  const divergence = ({ units, share }: Window): number =>
    units * (term(share, pooled) + term(1 - share, 1 - pooled));
  return divergence(a) + divergence(b);
}
