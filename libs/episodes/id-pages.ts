import type { Fingerprint } from './fingerprint.js';

// Where an entry's parts begin, in bytes. First comes what the index lacks of its fingerprint.
const EXPIRY = 8;
const LENGTH = 16;
const TEXT = 20;

const PAGE_BYTES = 64 * 1024;

export class Page {
  /** Where the next entry will begin. */
  end = 0;
  lastExpiry = -Infinity;
  private readonly numbers: DataView;

  constructor(
    readonly number: number,
    private readonly bytes: Buffer,
  ) {
    this.numbers = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  hasRoom(text: string): boolean {
    return this.end + mostBytesOf(text) <= this.bytes.length;
  }

  append(key: Fingerprint, text: string, expiresAt: number): void {
    const { numbers, end: entry } = this;
    const length = text === '' ? 0 : this.bytes.write(text, entry + TEXT);
    numbers.setInt32(entry, key[1]!);
    numbers.setInt32(entry + 4, key[2]!);
    numbers.setFloat64(entry + EXPIRY, expiresAt);
    numbers.setInt32(entry + LENGTH, length);
    this.end += TEXT + length;
    this.lastExpiry = Math.max(this.lastExpiry, expiresAt);
  }

  isFor(entry: number, key: Fingerprint): boolean {
    return this.numbers.getInt32(entry) === key[1] && this.numbers.getInt32(entry + 4) === key[2];
  }

  /** Undefined once it has expired. */
  textOf(entry: number, now: number): string | undefined {
    if (this.numbers.getFloat64(entry + EXPIRY) <= now) return undefined;
    const start = entry + TEXT;
    return this.bytes.toString(undefined, start, start + this.numbers.getInt32(entry + LENGTH));
  }
}

/** A UTF-16 unit takes at most three bytes. */
const mostBytesOf = (text: string): number => TEXT + 3 * text.length;

/** Entries in the order of writing, which is nearly that of expiry. None is ever moved. */
export class IdPages {
  private readonly pages = new Map<number, Page>();
  /** Pages are numbered from 1. */
  private oldest = 1;
  private newest = new Page(0, Buffer.alloc(0));

  has(number: number): boolean {
    return number >= this.oldest;
  }

  get(number: number): Page | undefined {
    return this.pages.get(number);
  }

  /** The page that the text's entry goes on. */
  withRoom(text: string): Page {
    if (!this.newest.hasRoom(text)) {
      const bytes = Buffer.allocUnsafeSlow(Math.max(PAGE_BYTES, mostBytesOf(text)));
      this.newest = new Page(this.newest.number + 1, bytes);
      this.pages.set(this.newest.number, this.newest);
    }
    return this.newest;
  }

  dropExpired(now: number): void {
    while (this.oldest < this.newest.number && this.pages.get(this.oldest)!.lastExpiry <= now) {
      this.pages.delete(this.oldest++);
    }
  }
}
