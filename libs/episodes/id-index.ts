import type { Fingerprint } from './fingerprint.js';
import type { IdPages } from './id-pages.js';

// A slot is three words: the fingerprint's first, then these. Page 0 marks a free one.
const PAGE = 1;
const ENTRY = 2;
const WORDS = 3;

const FULLEST = 0.8;
/** The room that a rebuild leaves. Less would save memory, and need rebuilds more often. */
const GROWTH = 1.5;

/** Says where each fingerprint's newest entry lies: a hash table with open addressing. */
export class IdIndex {
  private slots = new Int32Array(8 * WORDS);
  private taken = 0;

  constructor(private readonly pages: IdPages) {}

  get(key: Fingerprint, now: number): string | undefined {
    const slot = this.slotOf(key);
    const page = this.slots[slot + PAGE]!;
    return page === 0 ? undefined : this.pages.get(page)!.textOf(this.slots[slot + ENTRY]!, now);
  }

  set(key: Fingerprint, text: string, expiresAt: number): void {
    if (WORDS * (this.taken + 1) > FULLEST * this.slots.length) this.rebuild();
    const { slots } = this;
    const slot = this.slotOf(key);
    const page = this.pages.withRoom(text);
    if (slots[slot + PAGE] === 0) this.taken++;
    slots[slot] = key[0]!;
    slots[slot + PAGE] = page.number;
    slots[slot + ENTRY] = page.end;
    page.append(key, text, expiresAt);
  }

  /** The fingerprint's slot, or the free one where it would go. */
  private slotOf(key: Fingerprint): number {
    const { slots } = this;
    let slot = homeOf(key[0]!, slots);
    for (; slots[slot + PAGE] !== 0; slot = nextOf(slot, slots)) {
      if (slots[slot] !== key[0]) continue;
      if (this.pages.get(slots[slot + PAGE]!)?.isFor(slots[slot + ENTRY]!, key)) break;
    }
    return slot;
  }

  /** Leaves out the slots whose pages were dropped. */
  private rebuild(): void {
    const { slots: old, pages } = this;
    this.taken = 0;
    for (let from = 0; from < old.length; from += WORDS) {
      if (pages.has(old[from + PAGE]!)) this.taken++;
    }
    const slots = new Int32Array(WORDS * Math.ceil((GROWTH * this.taken) / FULLEST + 8));
    for (let from = 0; from < old.length; from += WORDS) {
      if (!pages.has(old[from + PAGE]!)) continue;
      let to = homeOf(old[from]!, slots);
      while (slots[to + PAGE] !== 0) to = nextOf(to, slots);
      for (let word = 0; word < WORDS; word++) slots[to + word] = old[from + word]!;
    }
    this.slots = slots;
  }
}

/** It rises with the hash, so a rebuild reads and writes in order. */
const homeOf = (hash: number, slots: Int32Array): number =>
  WORDS * Math.floor(((hash >>> 0) / 2 ** 32) * (slots.length / WORDS));

const nextOf = (slot: number, slots: Int32Array): number =>
  slot + WORDS === slots.length ? 0 : slot + WORDS;
