// Hugging Face's cache, as its Python client lays it out. Every entry appears by a rename, so a
// process that is killed, or that runs beside another, leaves no part of a file under a real name.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import {
  link,
  mkdir,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  symlink,
  writeFile,
} from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { getHFHubCachePath, getRepoFolderName } from '@huggingface/hub';
import { optional } from '../files.js';

const COMMIT = /^[\da-f]{40}$/;
const PARTIAL = '.onpolicy-incomplete';
/** Far longer than a living download waits for its next byte. */
const ABANDONED_MS = 10 * 60_000;

/** Has `write` make a file beside `path`, and gives it that name once it is whole. */
export async function place(
  path: string,
  write: (partial: string) => Promise<void>,
): Promise<void> {
  const partial = `${path}.${randomUUID()}${PARTIAL}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await write(partial);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

/** One model's part of the cache. */
export class ModelCache {
  readonly root: string;

  constructor(id: string) {
    this.root = resolve(getHFHubCachePath(), getRepoFolderName({ type: 'model', name: id }));
  }

  snapshot(commit: string): string {
    return join(this.root, 'snapshots', commit);
  }

  blob(hash: string): string {
    return join(this.root, 'blobs', hash);
  }

  has(commit: string, file: string): boolean {
    return existsSync(join(this.snapshot(commit), file));
  }

  /** Whether the hub has said that the commit holds no such file. */
  lacks(commit: string, file: string): boolean {
    return existsSync(join(this.root, '.no_exist', commit, file));
  }

  noteLack(commit: string, file: string): Promise<void> {
    return this.note(join('.no_exist', commit, file), '');
  }

  /** The commit that a revision meant when it was first used here. */
  async commitOf(revision: string): Promise<string | undefined> {
    if (COMMIT.test(revision)) return revision;
    for (const ref of refsOf(revision)) {
      const commit = (await optional(readFile(join(this.root, ref), 'utf8')))?.trim();
      if (commit && COMMIT.test(commit)) return commit;
    }
    return undefined;
  }

  async pin(revision: string, commit: string): Promise<void> {
    if (revision !== commit) for (const ref of refsOf(revision)) await this.note(ref, commit);
  }

  /** Gives a blob its name in a snapshot. */
  add(commit: string, file: string, hash: string): Promise<void> {
    const [path, blob] = [join(this.snapshot(commit), file), this.blob(hash)];
    // Windows lets few users make a symbolic link.
    return place(path, (partial) =>
      symlink(relative(dirname(path), blob), partial).catch(() => link(blob, partial)),
    );
  }

  /** Removes what killed downloads left. */
  async sweep(): Promise<void> {
    const names = (await optional(readdir(join(this.root, 'blobs')))) ?? [];
    for (const path of names.filter((name) => name.endsWith(PARTIAL)).map((n) => this.blob(n))) {
      const found = await optional(stat(path));
      if (found && Date.now() - found.mtimeMs > ABANDONED_MS) await rm(path, { force: true });
    }
  }

  /** A cache that is mounted read-only serves well without notes. */
  private async note(entry: string, text: string): Promise<void> {
    const path = join(this.root, entry);
    if (existsSync(path)) return;
    await place(path, (partial) => writeFile(partial, text)).catch(() => undefined);
  }
}

/** Ours comes first: Python's client moves its own whenever the branch has moved. */
function refsOf(revision: string): string[] {
  return [join('refs', 'onpolicy', revision), join('refs', revision)];
}
