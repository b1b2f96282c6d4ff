import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { errorCode, InputError } from '../errors/errors.js';
import type { Bucket } from './bucket.js';
import { conditionOf, fsync, hashOf, moveOver, partsOf, type Condition } from './files.js';
import type { ArtifactSettings } from './settings.js';
import { requireWithin } from './within.js';

export interface Artifact {
  /** Relative to the store, so that a store can be moved. */
  uri: string;
  content_hash: string;
}

/** The start of the hash goes before the name's extension, if it has one. */
export function uriOf(name: string, content_hash: string): string {
  return name.replace(/(\.[a-z]+)?$/, `.${content_hash.slice(0, 16)}$1`);
}

/** A draft lasts as long as a training run, and it may be another process's. */
const STALE_DRAFT_MS = 24 * 3_600_000;

/**
 * Batches and adapters, in a folder, or in a bucket with the folder as its cache. Any number of
 * processes may share either. An artifact is named after its content, so a writer that wakes late
 * cannot replace what another stored.
 */
export class Artifacts {
  private readonly root: string;
  private readonly staging: string;

  constructor(
    folder: string,
    private readonly bucket?: Bucket,
  ) {
    this.root = resolve(folder);
    this.staging = join(this.root, '.staging');
  }

  /**
   * `write` makes a file, or a flat folder of files, at the path that it is given. Resolves once the
   * store holds all of it durably, under a uri made of `name` and the start of its hash.
   */
  async put<T>(name: string, write: (path: string) => Promise<T>): Promise<[Artifact, T]> {
    this.pathOf(name);
    return this.withDraft(async (draft) => {
      const result = await write(draft);
      if ((await partsOf(draft)).length === 0) throw new Error(`${name} was written with no files`);
      const content_hash = await hashOf(draft);
      const uri = uriOf(name, content_hash);
      const artifact = { uri, content_hash };
      // Even the same bytes, written over an object, can break a download that is under way.
      if (this.bucket && (await this.fetch(this.bucket, artifact)) !== 'intact') {
        await this.bucket.upload(uri, draft);
      }
      await this.place(draft, this.pathOf(uri));
      return [artifact, result];
    });
  }

  /**
   * The local path of an artifact. Throws an `InputError` if the store has lost or damaged it. Any
   * other error is an outage, and worth another try.
   */
  async get({ uri, content_hash }: Artifact): Promise<string> {
    const { bucket } = this;
    const path = this.pathOf(uri);
    await requireWithin(this.root, path);
    const local = await conditionOf(path, content_hash);
    if (local === 'intact') return path;
    if (!bucket) throw lost(path, local);
    const stored = await this.fetch(bucket, { uri, content_hash });
    if (stored !== 'intact') throw lost(bucket.addressOf(uri), stored);
    return path;
  }

  /** The uris of the artifacts in a folder of the store, or of its cache. */
  async list(folder: string): Promise<string[]> {
    const local = (await readdir(this.pathOf(folder)).catch(unlessGone)) ?? [];
    const names = new Set([...local, ...((await this.bucket?.namesIn(folder)) ?? [])]);
    return [...names].map((name) => `${folder}/${name}`);
  }

  /** Deletes an artifact for good, and gives whether there was one. */
  async remove(uri: string): Promise<boolean> {
    const wasLocal = await this.removeLocal(uri);
    return ((await this.bucket?.remove(uri)) ?? false) || wasLocal;
  }

  /** Deletes the cache's copy, and gives whether there was one. A store with no bucket has none. */
  async evict(uri: string): Promise<boolean> {
    return this.bucket !== undefined && (await this.removeLocal(uri));
  }

  /** Removes the drafts that crashes left over a day ago. It is safe beside other writers. */
  async sweep(): Promise<void> {
    for (const name of (await readdir(this.staging).catch(unlessGone)) ?? []) {
      const draft = join(this.staging, name);
      const found = await stat(draft).catch(unlessGone);
      if (found && found.mtimeMs < Date.now() - STALE_DRAFT_MS) {
        await rm(draft, { recursive: true, force: true });
      }
    }
  }

  /** Ends any transfer that is under way. */
  close(): Promise<void> {
    this.bucket?.close();
    return Promise.resolve();
  }

  /** The condition of the bucket's copy, which goes into the cache if it is intact. */
  private fetch(bucket: Bucket, { uri, content_hash }: Artifact): Promise<Condition> {
    return this.withDraft(async (draft) => {
      await bucket.download(uri, draft);
      const condition = await conditionOf(draft, content_hash);
      if (condition === 'intact') await this.place(draft, this.pathOf(uri));
      return condition;
    });
  }

  /** Lends a path in the folder, where nothing lies yet, and removes what `use` leaves there. */
  async withDraft<T>(use: (draft: string) => Promise<T>): Promise<T> {
    const draft = join(this.staging, randomUUID());
    await mkdir(this.staging, { recursive: true });
    try {
      return await use(draft);
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** It is moved away first, so that nobody finds half of it. */
  private removeLocal(uri: string): Promise<boolean> {
    const path = this.pathOf(uri);
    return this.withDraft((draft) =>
      rename(path, draft).then(
        () => true,
        (error: unknown) => {
          unlessGone(error);
          return false;
        },
      ),
    );
  }

  private async place(draft: string, path: string): Promise<void> {
    await mkdir(dirname(path), { recursive: true });
    await moveOver(draft, path);
    for (let folder = path; folder !== this.root;) await fsync((folder = dirname(folder)));
  }

  private pathOf(uri: string): string {
    const path = resolve(this.root, uri);
    if (!path.startsWith(this.root + sep)) throw new InputError(`${uri} is outside ${this.root}`);
    return path;
  }
}

/** Touches neither the folder nor the network, so a service can start while the store is down. */
export async function openArtifacts({ folder, s3 }: ArtifactSettings): Promise<Artifacts> {
  if (!s3) return new Artifacts(folder);
  // The SDK is slow to load, and most installations never need it.
  const { Bucket } = await import('./bucket.js');
  return new Artifacts(folder, new Bucket(s3));
}

function lost(where: string, condition: Exclude<Condition, 'intact'>): InputError {
  const fault = { missing: 'is missing', damaged: 'is damaged: its hash has changed' }[condition];
  return new InputError(`${where} ${fault}`);
}

function unlessGone(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
}
