// The hub client's own download checks no hash, and lets two processes write one partial file.
import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { place } from './cache.js';
import { HubRefusal, type HubConnection } from './connection.js';

/** In a row, with no byte gained. */
const ATTEMPTS = 3;
const PAUSE_MS = 500;

export interface HubFile {
  readonly id: string;
  readonly commit: string;
  readonly path: string;
  readonly bytes: number;
  /** The SHA-256 of a large file, and Git's id of any other. */
  readonly hash: string;
}

/** A file's bytes, resumed where a connection breaks. Throws at the end unless they fit the hash. */
export async function* download(hub: HubConnection, file: HubFile): AsyncGenerator<Uint8Array> {
  const hash =
    file.hash.length === 64
      ? createHash('sha256')
      : createHash('sha1').update(`blob ${file.bytes}\0`);
  let received = 0;
  for (let failures = 0; received < file.bytes;) {
    try {
      for await (const chunk of hub.read(file.id, file.commit, file.path, received)) {
        failures = 0;
        received += chunk.length;
        if (received > file.bytes) break;
        hash.update(chunk);
        yield chunk;
      }
      break;
    } catch (error) {
      const isFinal = error instanceof HubRefusal && error.status < 500 && error.status !== 429;
      if (isFinal || ++failures === ATTEMPTS) throw error;
      await sleep(failures * PAUSE_MS);
    }
  }
  if (hash.digest('hex') !== file.hash) {
    throw new Error(`what arrived as ${file.path} does not have the hash ${file.hash}`);
  }
}

export function downloadTo(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  onBytes: (bytes: number) => void,
): Promise<void> {
  return place(path, async (partial) => {
    const out = await open(partial, 'wx');
    try {
      for await (const chunk of chunks) {
        await out.appendFile(chunk);
        onBytes(chunk.length);
      }
      await out.sync();
    } finally {
      await out.close();
    }
  });
}
