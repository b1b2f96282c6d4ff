import { createHash } from 'node:crypto';
import { describeError, InputError } from '../../errors/errors.js';
import type { Adapter } from '../adapter.js';

/** An adapter that stays in memory until it is given back. */
export interface Loan {
  /** Never used for other weights. */
  readonly key: number;
  readonly adapter: Adapter;
  giveBack(): void;
}

export class MissingAdapter extends Error {}

interface Entry {
  readonly key: number;
  readonly path: string;
  /** Of what was first read from the path. Until then the entry is not yet on offer. */
  digest?: string;
  isRemoved?: boolean;
}

interface Slot {
  readonly reading: Promise<Adapter>;
  loans: number;
}

/**
 * Any number of adapters by name, of which at most `capacity` are in memory. The one that was lent
 * longest ago makes room, and is read from its folder when it is next wanted.
 */
export class Shelf {
  private readonly entries = new Map<string, Entry>();
  /** The least recently lent comes first. */
  private readonly slots = new Map<Entry, Slot>();
  /** First come, first served, so that busy adapters cannot keep another out for ever. */
  private readonly queue: { entry: Entry; admit: (slot: Slot) => void }[] = [];
  private nextKey = 0;

  constructor(
    private readonly capacity: number,
    private readonly read: (path: string) => Promise<Adapter>,
    /** Told the key of each adapter that leaves memory. */
    private readonly onDrop: (key: number) => void,
  ) {}

  list(): { name: string; path: string }[] {
    return [...this.entries].flatMap(([name, { path, digest }]) => (digest ? { name, path } : []));
  }

  /** Reads the folder once, and throws if it holds no adapter. */
  async add(name: string, path: string): Promise<void> {
    if (this.entries.has(name)) throw alreadyLoaded(name);
    const entry = { key: this.nextKey++, path };
    this.entries.set(name, entry);
    (await this.take(name, entry)).giveBack();
  }

  /** Loans that have begun keep the adapter. False if there is none of that name. */
  remove(name: string): boolean {
    const entry = this.entries.get(name);
    if (!entry?.digest) return false;
    this.withdraw(name, entry);
    return true;
  }

  /** Waits while every place is lent. An adapter whose folder is lost or changed is removed. */
  async lend(name: string): Promise<Loan> {
    const entry = this.entries.get(name);
    if (!entry?.digest) throw new MissingAdapter(`the model "${name}" does not exist`);
    return this.take(name, entry).catch((error: unknown) => {
      throw new MissingAdapter(`the adapter "${name}" was unloaded: ${describeError(error)}`);
    });
  }

  private async take(name: string, entry: Entry): Promise<Loan> {
    const slot = await new Promise<Slot>((admit) => {
      this.queue.push({ entry, admit });
      this.advance();
    });
    const giveBack = (): void => {
      slot.loans--;
      this.advance();
    };
    try {
      return { key: entry.key, adapter: await slot.reading, giveBack };
    } catch (error) {
      this.withdraw(name, entry);
      giveBack();
      throw error;
    }
  }

  private withdraw(name: string, entry: Entry): void {
    if (this.entries.get(name) === entry) this.entries.delete(name);
    entry.isRemoved = true;
    this.advance();
  }

  private advance(): void {
    for (let next = this.queue[0]; next; next = this.queue[0]) {
      const { entry, admit } = next;
      if (!this.slots.has(entry) && !this.makeRoom()) break;
      const slot = this.slots.get(entry) ?? { reading: this.readSame(entry), loans: 0 };
      this.slots.delete(entry);
      this.slots.set(entry, slot);
      slot.loans++;
      this.queue.shift();
      admit(slot);
    }
    for (const [entry, { loans }] of this.slots)
      if (entry.isRemoved && loans === 0) this.drop(entry);
  }

  private makeRoom(): boolean {
    if (this.slots.size < this.capacity) return true;
    const idle = [...this.slots].flatMap(([entry, { loans }]) => (loans === 0 ? entry : []));
    const spare = idle.find(({ isRemoved }) => isRemoved) ?? idle[0];
    if (spare) this.drop(spare);
    return spare !== undefined;
  }

  private drop(entry: Entry): void {
    this.slots.delete(entry);
    this.onDrop(entry.key);
  }

  private async readSame(entry: Entry): Promise<Adapter> {
    const adapter = await this.read(entry.path);
    const digest = digestOf(adapter);
    if ((entry.digest ??= digest) !== digest) throw new Error(`${entry.path} has changed`);
    return adapter;
  }
}

export function alreadyLoaded(name: string): InputError {
  return new InputError(`"${name}" has already been loaded; unload it or use another name`);
}

function digestOf({ rank, alpha, matrices }: Adapter): string {
  const hash = createHash('sha256').update(`${rank} ${alpha}`);
  for (const { data } of Object.values(matrices)) hash.update(data);
  return hash.digest('hex');
}
