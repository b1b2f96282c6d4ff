import { NONE, runAfter, type Side } from './sides.js';

/** How many copies of a run are compared, and over how many tokens on each side of it. */
const CANDIDATES = 4;
const CONTEXT = 48;

/** An index with more entries gives the earliest copy, and compares none. */
const MOST_COMPARED = 20_000;

/**
 * Finds runs of one text by their hash. It is a chained table in typed arrays, since a `Map` of
 * arrays takes several times as long on a large file.
 */
export class RunIndex {
  private readonly shift: number;
  private readonly heads: Int32Array;
  private readonly tails: Int32Array;
  // Entries count from 1, so that 0 ends a chain.
  private readonly next: Int32Array;
  private readonly hashes: Int32Array;
  private readonly positions: Int32Array;
  private size = 0;

  constructor(
    private readonly side: Side,
    capacity: number,
  ) {
    // Most lookups miss, and are quickest when they meet an empty slot.
    const bits = Math.min(Math.ceil(Math.log2(capacity + 1)) + 3, 20);
    this.shift = 32 - bits;
    this.heads = new Int32Array(1 << bits);
    this.tails = new Int32Array(1 << bits);
    this.next = new Int32Array(capacity + 1);
    this.hashes = new Int32Array(capacity + 1);
    this.positions = new Int32Array(capacity + 1);
  }

  /** Positions must rise. */
  add(hash: number, position: number): void {
    const slot = this.slotOf(hash);
    const entry = ++this.size;
    this.hashes[entry] = hash;
    this.positions[entry] = position;
    if (this.heads[slot] === 0) this.heads[slot] = entry;
    else this.next[this.tails[slot]!] = entry;
    this.tails[slot] = entry;
  }

  /**
   * Where the `length` tokens at `i` of the other text can pair, or NONE. Of several copies it gives
   * the one that shares the most context, and then the earliest.
   */
  find(hash: number, other: Side, i: number, length: number): number {
    const slot = this.slotOf(hash);
    return this.heads[slot] === 0 ? NONE : this.search(slot, hash, other, i, length);
  }

  private search(slot: number, hash: number, other: Side, i: number, length: number): number {
    let best = NONE;
    let bestContext = -1;
    let previous = 0;
    // Only so many entries are passed, and a used one is unlinked: no text makes this quadratic.
    let effort = 4 * CANDIDATES;
    for (let entry = this.heads[slot]!; entry !== 0 && effort > 0; entry = this.next[entry]!) {
      const j = this.positions[entry]!;
      const isSame = this.hashes[entry] === hash;
      if (this.side.partners[j] !== NONE || (isSame && !this.fits(other, i, j, length))) {
        if (previous === 0) this.heads[slot] = this.next[entry]!;
        else this.next[previous] = this.next[entry]!;
        continue;
      }
      previous = entry;
      effort -= isSame ? 4 : 1;
      if (!isSame) continue;
      if (best === NONE && (this.size > MOST_COMPARED || this.next[entry] === 0)) return j;
      const context = sharedContext(other, this.side, i, j, length);
      if (context > bestContext) {
        best = j;
        bestContext = context;
      }
    }
    return best;
  }

  private fits(other: Side, i: number, j: number, length: number): boolean {
    return runAfter(other, this.side, i, j, length) === length;
  }

  private slotOf(hash: number): number {
    return Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> this.shift;
  }
}

function sharedContext(a: Side, b: Side, i: number, j: number, length: number): number {
  const mostBefore = Math.min(CONTEXT, i, j);
  const mostAfter = Math.min(length + CONTEXT, a.count - i, b.count - j);
  let before = 0;
  let after = length;
  while (before < mostBefore && a.ids[i - before - 1] === b.ids[j - before - 1]) before++;
  while (after < mostAfter && a.ids[i + after] === b.ids[j + after]) after++;
  return before + after;
}
