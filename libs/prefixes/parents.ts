/** What a sender keeps of an inference, so that a later one can refer to it. */
export interface Parent {
  id: string;
  checksum: number;
  /** Its prompt, and then its completion. */
  tokens: Int32Array;
  promptLength: number;
  /** Its prompt's, in UTF-8. */
  text: Buffer;
}

/** For the ids, and the objects around the arrays. */
const OVERHEAD_BYTES = 1024;

const bytesOf = (parents: readonly Parent[] = []): number =>
  parents.reduce(
    (sum, { tokens, text }) => sum + tokens.byteLength + text.length + OVERHEAD_BYTES,
    0,
  );

/**
 * The parents of the episodes that were set last, within `maxBytes`. It forgets the older half at
 * once, so no use of it has anything to evict.
 */
export class Parents {
  private young = new Map<string, readonly Parent[]>();
  private old = new Map<string, readonly Parent[]>();
  private youngBytes = 0;

  constructor(private readonly maxBytes: number) {}

  get(episode: string): readonly Parent[] {
    return this.young.get(episode) ?? this.old.get(episode) ?? [];
  }

  /** Of parents that are too large together, it keeps the first. */
  set(episode: string, parents: readonly Parent[]): void {
    this.delete(episode);
    const half = this.maxBytes / 2;
    const kept = parents.filter((_, index) => bytesOf(parents.slice(0, index + 1)) <= half);
    if (kept.length === 0) return;
    if (this.youngBytes + bytesOf(kept) > half) {
      this.old = this.young;
      this.young = new Map();
      this.youngBytes = 0;
    }
    this.young.set(episode, kept);
    this.youngBytes += bytesOf(kept);
  }

  delete(episode: string): void {
    this.youngBytes -= bytesOf(this.young.get(episode));
    this.young.delete(episode);
    this.old.delete(episode);
  }
}
