import { constants } from 'node:fs';
import {
  chmod,
  cp,
  lstat,
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  realpath,
  rm,
  writeFile,
} from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { InputError } from '../errors/errors.js';

/** Whether a path names a file below whichever folder it is joined to. */
export function staysInside(path: string): boolean {
  return !path.includes('\0') && path.split('/').every((part) => part !== '' && part !== '..');
}

/** Lends a new folder that holds `files`, each a relative path and its text. */
export async function withScratch<T>(
  files: Record<string, string>,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'onpolicy-scratch-')));
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 2 });
  try {
    for (const [name, text] of Object.entries(files)) {
      if (!staysInside(name)) throw new InputError(`${name} is outside the scratch folder`);
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), text);
    }
    return await use(folder);
  } finally {
    await remove()
      .catch(() => unlock(folder).then(remove))
      // A runner's container may leave another user's files, which is no reason to lose the result.
      .catch(() => undefined);
  }
}

const MAX_READ_BYTES = 64 * 2 ** 20;

/**
 * A file's text, or null if no plain file of a sane size is there. A command may have left a link,
 * which this process would follow with rights that the command never had.
 */
export async function readInside(folder: string, path: string): Promise<string | null> {
  try {
    const file = join(await realpath(folder), path);
    const stats = await lstat(file);
    const isPlain = stats.isFile() && stats.size <= MAX_READ_BYTES;
    return isPlain && (await realpath(file)) === file ? await readFile(file, 'utf8') : null;
  } catch {
    return null;
  }
}

/** Writes a file in place of whatever a command left there, and never through a link. */
export async function writeInside(folder: string, path: string, text: string): Promise<void> {
  await makeWay(folder, dirname(path));
  const file = join(folder, path);
  const before = await lstat(file).catch(() => undefined);
  await rm(file, { recursive: true, force: true });
  await writeFile(file, text, { flag: 'wx', mode: before?.isFile() ? before.mode : undefined });
}

/** Makes a folder, as a copy of `from` if that is given, unless it is there already. */
export async function placeFolder(
  folder: string,
  path: string,
  from: string | null,
): Promise<void> {
  const isNew = await makeWay(folder, path);
  const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
  if (isNew && from !== null) await cp(from, join(folder, path), options);
}

/** Has each part of a path be a real folder that can be written to. Says whether the last is new. */
async function makeWay(folder: string, path: string): Promise<boolean> {
  let [at, isNew] = [folder, false];
  for (const part of ['.', ...path.split('/')]) {
    at = join(at, part);
    const stats = await lstat(at).catch(() => undefined);
    isNew = !stats?.isDirectory();
    if (isNew) await rm(at, { force: true }).then(() => mkdir(at));
    else if ((stats!.mode & 0o700) !== 0o700) await chmod(at, 0o700);
  }
  return isNew;
}

/** A command may leave folders that cannot be written to. No link is followed. */
async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}
