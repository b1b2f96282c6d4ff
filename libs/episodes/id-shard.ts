/** Three words of well-mixed bits. */
export type Fingerprint = Int32Array;

// An entry is a run of 32-bit words: its fingerprint, then these.
const EXPIRY = 3;
const LENGTH = 5;
const TEXT = 6;

/** How much room a rebuild leaves. Less would save memory, and copy each entry more often. */
const GROWTH = 1.3;
const LEAST_WORDS = 64;
const FULLEST_INDEX = 0.75;

const wordsOf = (textBytes: number): number => TEXT + Math.ceil(textBytes / 4);

/**
 * A hash table in two flat arrays. Entries are appended to one, and the other says by open
 * addressing where each begins. When either is full, both are built again without what has expired.
 */
export class IdShard {
  private words = new Int32Array(LEAST_WORDS);
  private texts = Buffer.from(this.words.buffer);
  private times = new DataView(this.words.buffer);
  private index = new Uint32Array(8);
  /** No entry begins at 0, which marks a free slot. */
  private end = 1;
  private entries = 0;
  private lastExpiry = -Infinity;

  isOver(now: number): boolean {
    return this.lastExpiry <= now;
  }

  get(key: Fingerprint, now: number): string | undefined {
    const entry = this.index[this.slotOf(key, 0)]!;
    if (entry === 0 || this.expiryOf(entry) <= now) return undefined;
    const start = 4 * (entry + TEXT);
    return this.texts.toString(undefined, start, start + this.words[entry + LENGTH]!);
  }

  set(key: Fingerprint, text: string, now: number, expiresAt: number): void {
    // A UTF-16 unit takes at most three bytes.
    const most = wordsOf(3 * text.length);
    if (this.end + most > this.words.length || this.entries >= FULLEST_INDEX * this.index.length) {
      this.rebuild(now, most);
    }
    const { words, end: entry } = this;
    const slot = this.slotOf(key, 0);
    if (this.index[slot] === 0) this.entries++;
    this.index[slot] = entry;
    for (let word = 0; word < EXPIRY; word++) words[entry + word] = key[word]!;
    this.times.setFloat64(4 * (entry + EXPIRY), expiresAt);
    const length = text === '' ? 0 : this.texts.write(text, 4 * (entry + TEXT));
    words[entry + LENGTH] = length;
    this.end += wordsOf(length);
    this.lastExpiry = Math.max(this.lastExpiry, expiresAt);
  }

  /** The slot of the fingerprint at `keys[at]`, or the free one where it would go. */
  private slotOf(keys: Int32Array, at: number): number {
    const { words, index } = this;
    const mask = index.length - 1;
    for (let slot = keys[at]! & mask; ; slot = (slot + 1) & mask) {
      const entry = index[slot]!;
      if (entry === 0) return slot;
      const isSame =
        words[entry] === keys[at] &&
        words[entry + 1] === keys[at + 1] &&
        words[entry + 2] === keys[at + 2];
      if (isSame) return slot;
    }
  }

  private expiryOf(entry: number): number {
    return this.times.getFloat64(4 * (entry + EXPIRY));
  }

  private rebuild(now: number, spareWords: number): void {
    const { words: old, index } = this;
    const kept = new Uint32Array(this.entries);
    let [count, size] = [0, 1];
    for (let slot = 0; slot < index.length; slot++) {
      const entry = index[slot]!;
      if (entry === 0 || this.expiryOf(entry) <= now) continue;
      kept[count++] = entry;
      size += wordsOf(old[entry + LENGTH]!);
    }
    const words = new Int32Array(Math.ceil(GROWTH * size) + spareWords + LEAST_WORDS);
    this.words = words;
    this.texts = Buffer.from(words.buffer);
    this.times = new DataView(words.buffer);
    this.index = new Uint32Array(2 ** Math.ceil(Math.log2((GROWTH * count + 4) / FULLEST_INDEX)));
    this.entries = count;
    let end = 1;
    for (let at = 0; at < count; at++) {
      const entry = kept[at]!;
      this.index[this.slotOf(old, entry)] = end;
      const stop = entry + wordsOf(old[entry + LENGTH]!);
      for (let word = entry; word < stop; word++) words[end++] = old[word]!;
    }
    this.end = end;
  }
}
