import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { realpathSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { errorCode, InputError } from '../errors/errors.js';

export interface Holder {
  pid: number;
  /** Where its gateway listens, once it does. */
  url?: string;
}

const ANSWER_MS = 10_000;

export class FolderInUse extends InputError {}

export interface FolderLock {
  holder: Holder;
  release(): void;
}

/** A lock is a local socket, because the system frees one however its process ends. */
function socketOf(folder: string): string {
  const name = `onpolicy-${createHash('sha256').update(realpathSync(folder)).digest('hex').slice(0, 24)}`;
  return process.platform === 'linux' ? `\0${name}` : join(tmpdir(), `${name}.sock`);
}

/** The process that is using a data folder, if any is. */
export async function holderOf(folder: string): Promise<Holder | null> {
  const silence = AbortSignal.timeout(ANSWER_MS);
  try {
    const said = await text(connect({ path: socketOf(folder), signal: silence }));
    // A holder that is just leaving says nothing.
    return JSON.parse(said || 'null') as Holder | null;
  } catch (error) {
    if (silence.aborted) {
      const holder = 'a process that does not answer, and may be suspended';
      throw new FolderInUse(`the data folder ${folder} is in use by ${holder}`);
    }
    if (['ECONNREFUSED', 'ECONNRESET', 'ENOENT'].includes(errorCode(error) ?? '')) return null;
    throw error;
  }
}

export async function lockFolder(folder: string): Promise<FolderLock> {
  const other = await holderOf(folder);
  if (other) {
    const where = other.url ? `, at ${other.url}` : '';
    throw new FolderInUse(`the data folder ${folder} is in use by process ${other.pid}${where}`);
  }
  const path = socketOf(folder);
  if (!path.startsWith('\0')) rmSync(path, { force: true });
  const holder: Holder = { pid: process.pid };
  const server = createServer((socket) => {
    socket.on('error', () => undefined).end(JSON.stringify(holder));
  });
  await once(server.listen(path), 'listening').catch((cause: unknown) => {
    if (errorCode(cause) === 'EADDRINUSE')
      throw new FolderInUse(`the data folder ${folder} is in use`);
    throw new Error(`the data folder ${folder} could not be locked`, { cause });
  });
  return { holder, release: () => void server.close() };
}
