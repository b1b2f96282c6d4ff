import { existsSync } from 'node:fs';
import { listFiles, modelInfo } from '@huggingface/hub';
import { z } from 'zod';
import { describeError, InputError } from '../../errors/errors.js';
import { ModelCache } from './cache.js';
import { HubConnection, HubRefusal, isOffline } from './connection.js';
import { download, downloadTo, type HubFile } from './download.js';
import type { HubModel } from './source.js';

/** These become file names. */
const objectId = z.string().regex(/^[\da-f]{40}([\da-f]{24})?$/);

const GATED = 'GatedRepo';

export type OnBytes = (received: number, total: number) => void;

/** One commit of a hub model. The hub is asked only for what the cache does not know. */
export class Snapshot {
  private listing?: Promise<Map<string, HubFile>>;

  private constructor(
    private readonly model: HubModel,
    private readonly commit: string,
    private readonly cache: ModelCache,
    private readonly hub: HubConnection,
  ) {}

  /** Runs `work` on the snapshot. If that succeeds, the revision means this commit from then on. */
  static async use(model: HubModel, work: (snapshot: Snapshot) => Promise<void>): Promise<string> {
    const [cache, hub] = [new ModelCache(model.id), new HubConnection()];
    try {
      const commit = (await cache.commitOf(model.revision)) ?? (await findCommit(hub, model));
      // The cache may be read-only.
      await cache.sweep().catch(() => undefined);
      await work(new Snapshot(model, commit, cache, hub));
      await cache.pin(model.revision, commit);
      return cache.snapshot(commit);
    } catch (error) {
      throw error instanceof InputError ? error : explain(error, model, hub.url, cache.root);
    } finally {
      await hub.close();
    }
  }

  get dir(): string {
    return this.cache.snapshot(this.commit);
  }

  has(file: string): boolean {
    return this.cache.has(this.commit, file);
  }

  /** Fetches those of the files that the commit holds. */
  async fetch(files: readonly string[], onBytes?: OnBytes): Promise<void> {
    const { cache, commit } = this;
    const unknown = files.filter((file) => !this.has(file) && !cache.lacks(commit, file));
    if (unknown.length === 0) return;
    const listing = await (this.listing ??= this.list());
    for (const file of unknown) if (!listing.has(file)) await cache.noteLack(commit, file);

    const wanted = unknown.flatMap((file) => listing.get(file) ?? []);
    for (const { hash } of wanted) {
      // Anyone may list a gated model, but sees asterisks for the hashes of its large files.
      if (hash.startsWith('*')) throw new HubRefusal(401, GATED);
      objectId.parse(hash);
    }
    const absent = wanted.filter(({ hash }) => !existsSync(cache.blob(hash)));
    const total = absent.reduce((sum, { bytes }) => sum + bytes, 0);
    let received = 0;
    for (const file of wanted) {
      // Another process may have fetched it meanwhile.
      if (!existsSync(cache.blob(file.hash))) {
        await downloadTo(cache.blob(file.hash), download(this.hub, file), (bytes) =>
          onBytes?.((received += bytes), total),
        );
      }
      await cache.add(commit, file.path, file.hash);
    }
  }

  /** Fetches files that the model may not have. A cache that another client filled does not say. */
  async fetchIfReachable(files: readonly string[], onBytes?: OnBytes): Promise<void> {
    try {
      await this.fetch(files, onBytes);
    } catch (error) {
      const isListed = await this.listing?.then(Boolean, () => false);
      if (isListed) throw error;
    }
  }

  private async list(): Promise<Map<string, HubFile>> {
    const { model, commit } = this;
    const files = new Map<string, HubFile>();
    for await (const entry of listFiles({ repo: model.id, revision: commit, ...via(this.hub) })) {
      if (entry.type !== 'file') continue;
      const hash = entry.lfs?.oid ?? entry.oid ?? '';
      files.set(entry.path, { id: model.id, commit, path: entry.path, bytes: entry.size, hash });
    }
    return files;
  }
}

async function findCommit(hub: HubConnection, { id, revision }: HubModel): Promise<string> {
  const { sha } = await modelInfo({ name: id, revision, additionalFields: ['sha'], ...via(hub) });
  return objectId.parse(sha);
}

/** The options that make the hub's client use a connection. */
function via(hub: HubConnection): { hubUrl: string; fetch: typeof fetch } {
  if (isOffline()) throw new Error('HF_HUB_OFFLINE is set');
  return { hubUrl: hub.url, fetch: ((url: string) => hub.get(url)) as unknown as typeof fetch };
}

function explain(error: unknown, { id, revision }: HubModel, url: string, root: string): Error {
  const { status, reason } = error instanceof HubRefusal ? error : { status: 0, reason: null };
  if (reason === GATED) {
    return new InputError(
      `${id} is gated: accept its terms at ${url}/${id}, and set HF_TOKEN to that account's token`,
    );
  }
  if (reason === 'RevisionNotFound') {
    return new InputError(`${id} has no branch, tag or whole commit hash "${revision}"`);
  }
  // The hub does not tell a private model from one that does not exist.
  if ([401, 403, 404].includes(status)) {
    return new InputError(
      `${id} is neither a folder here nor a model that ${url} offers (it answered ${status}); ` +
        'check the spelling, and for a private model HF_TOKEN',
    );
  }
  return new InputError(
    `${id} is not a folder here, and cannot be fetched from ${url} into ${root}: ` +
      describeError(error),
  );
}
