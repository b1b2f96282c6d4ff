// Whoever can write to the data folder could create any key. So a command that is given the folder
// makes one for the while, and proves it by an empty file that is named after the key's hash.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../errors/errors.js';
import { hashKey, newKey } from './keys.js';

const folderOf = (data: string): string => join(data, 'passes');

export const hasPass = (data: string, hash: string): boolean =>
  existsSync(join(folderOf(data), hash));

/** For the folder's holder, as it starts: drops what killed commands left. */
export async function resetPasses(data: string, areNeeded: boolean): Promise<void> {
  await rm(folderOf(data), { recursive: true, force: true });
  if (areNeeded) await mkdir(folderOf(data), { mode: 0o700 });
}

/** `work` gets no key if the pipeline needs none, and `fallback` if the folder is another user's. */
export async function withPass<T>(
  data: string,
  fallback: string | undefined,
  work: (key: string | undefined) => Promise<T>,
): Promise<T> {
  const key = newKey();
  const path = join(folderOf(data), hashKey(key));
  try {
    await writeFile(path, '', { mode: 0o600 });
  } catch (error) {
    return work(errorCode(error) === 'ENOENT' ? undefined : fallback);
  }
  return work(key).finally(() => rm(path, { force: true }));
}
