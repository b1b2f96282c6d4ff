import { chmod, mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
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
  const folder = await mkdtemp(join(tmpdir(), 'onpolicy-scratch-'));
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

/** A command may leave folders that cannot be written to. No link is followed. */
async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}
