import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describeError } from '../../errors/errors.js';
import { ModelCache, place } from '../../model/hub/cache.js';
import { HubConnection, isOffline } from '../../model/hub/connection.js';
import { download } from '../../model/hub/download.js';
import type { PinnedFile } from './identity.js';

export interface Obtained {
  content: Buffer;
  /** Why a download could not be kept for the next start. */
  uncached?: string;
}

export const cachedPathOf = ({ repository, revision, path }: PinnedFile): string =>
  join(new ModelCache(repository).snapshot(revision), path);

/** A file from Hugging Face's cache, or else from the hub, checked against its hash either way. */
export async function obtain(file: PinnedFile): Promise<Obtained> {
  const path = cachedPathOf(file);
  const cached = await readFile(path).catch(() => null);
  if (cached && createHash('sha256').update(cached).digest('hex') === file.sha256) {
    return { content: cached };
  }
  if (isOffline()) {
    throw new Error(`HF_HUB_OFFLINE is set, and ${path} is ${cached ? 'damaged' : 'missing'}`);
  }
  const content = await fetchWhole(file);
  try {
    await place(path, (partial) => writeFile(partial, content));
    return { content };
  } catch (error) {
    return { content, uncached: describeError(error) };
  }
}

async function fetchWhole(file: PinnedFile): Promise<Buffer> {
  const { repository: id, revision: commit, path, bytes, sha256: hash } = file;
  const hub = new HubConnection();
  try {
    return await buffer(download(hub, { id, commit, path, bytes, hash }));
  } catch (cause) {
    throw new Error(`cannot download ${path} of ${id}`, { cause });
  } finally {
    await hub.close();
  }
}
