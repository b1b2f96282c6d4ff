import { open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../errors/errors.js';
import { hashFiles } from './hash.js';

export type Condition = 'intact' | 'missing' | 'damaged';

/** An artifact's files by their paths within it, in order. A lone file's path is empty. */
export async function partsOf(path: string): Promise<string[]> {
  return (await stat(path)).isDirectory() ? (await readdir(path)).sort() : [''];
}

/** The SHA-256 of a file, or of a folder's files end to end in order of name. */
export async function hashOf(path: string): Promise<string> {
  return hashFiles((await partsOf(path)).map((part) => join(path, part)));
}

export async function conditionOf(path: string, hash: string): Promise<Condition> {
  try {
    return (await hashOf(path)) === hash ? 'intact' : 'damaged';
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return 'missing';
    if (code === 'EISDIR') return 'damaged';
    throw error;
  }
}

/**
 * Moves a draft to `path`, where another process may be reading or placing the same content. A
 * folder that is already there is renewed file by file, so that it is never seen to be missing.
 */
export async function moveOver(draft: string, path: string): Promise<void> {
  const parts = await partsOf(draft);
  for (const file of new Set([...parts.map((part) => join(draft, part)), draft])) await fsync(file);
  try {
    await rename(draft, path);
  } catch (error) {
    if (!['ENOTEMPTY', 'EEXIST'].includes(errorCode(error) ?? '')) throw error;
    for (const stray of await readdir(path)) {
      if (!parts.includes(stray)) await rm(join(path, stray), { recursive: true, force: true });
    }
    for (const part of parts) await rename(join(draft, part), join(path, part));
    await fsync(path);
  }
}

export async function fsync(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
