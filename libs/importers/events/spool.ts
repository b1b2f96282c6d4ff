import { createHash } from 'node:crypto';
import { mkdtemp, open, rm, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const BUCKETS = 256;
const MAX_HELD_CHARACTERS = 16 * 1024 * 1024;

interface Bucket {
  held: string[];
  written: { position: number; length: number }[];
}

/**
 * Groups JSON values by a key, in their order. Past a limit they wait in a temporary file, and come
 * back one bucket of keys at a time.
 */
export class Spool<T> {
  private readonly buckets = Array.from({ length: BUCKETS }, (): Bucket => ({
    held: [],
    written: [],
  }));
  private heldCharacters = 0;
  private file: FileHandle | undefined;
  private size = 0;

  constructor(
    private readonly keyOf: (value: T) => string,
    private readonly limit = MAX_HELD_CHARACTERS,
  ) {}

  async add(value: T): Promise<void> {
    const json = JSON.stringify(value);
    const [bucket] = createHash('sha1').update(this.keyOf(value)).digest();
    this.buckets[bucket!]!.held.push(json);
    this.heldCharacters += json.length;
    if (this.heldCharacters > this.limit) await this.spill();
  }

  async *groups(): AsyncGenerator<T[]> {
    for (const { held, written } of this.buckets) {
      const groups = new Map<string, T[]>();
      const take = (json: string): void => {
        const value = JSON.parse(json) as T;
        const key = this.keyOf(value);
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key)!.push(value);
      };
      for (const { position, length } of written) {
        const { buffer } = await this.file!.read(Buffer.alloc(length), 0, length, position);
        buffer.toString().split('\n').forEach(take);
      }
      held.splice(0).forEach(take);
      yield* groups.values();
    }
  }

  async close(): Promise<void> {
    await this.file?.close();
  }

  private async spill(): Promise<void> {
    this.file ??= await openNameless();
    for (const { held, written } of this.buckets.filter(({ held }) => held.length > 0)) {
      const bytes = Buffer.from(held.splice(0).join('\n'));
      await this.file.appendFile(bytes);
      written.push({ position: this.size, length: bytes.length });
      this.size += bytes.length;
    }
    this.heldCharacters = 0;
  }
}

/** Removed as soon as it is open, so that nothing is left behind however the process ends. */
async function openNameless(): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), 'onpolicy-import-'));
  const file = await open(join(folder, 'spool'), 'a+');
  await rm(folder, { recursive: true });
  return file;
}
