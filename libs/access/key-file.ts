// The keys that `onpolicy keys` manages, in the data folder.
import { readFileSync } from 'node:fs';
import { mkdir, open, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { fsync } from '../artifacts/files.js';
import { errorCode, InputError } from '../errors/errors.js';
import { jsonOf } from '../text/json.js';
import { keyName, keySettings } from './settings.js';

const TURN_MS = 5000;

const keyFile = z.object({
  keys: z.array(keySettings.extend({ name: keyName, created_at: z.string() })),
});

export type FiledKey = z.output<typeof keyFile>['keys'][number];

export const keyFileOf = (data: string): string => join(data, 'keys.json');

export function readKeys(data: string): FiledKey[] {
  const path = keyFileOf(data);
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (cause) {
    if (errorCode(cause) === 'ENOENT') return [];
    throw new InputError(`cannot read ${path}`, { cause });
  }
  const keys = keyFile.safeParse(jsonOf(text)).data?.keys;
  if (keys) return keys;
  throw new InputError(`${path} is damaged; restore it, or delete it and create the keys again`);
}

/** Replaces the file whole. Its draft is also the lock, so two commands cannot undo each other. */
export async function changeKeys(
  data: string,
  change: (keys: FiledKey[]) => FiledKey[],
): Promise<void> {
  const path = keyFileOf(data);
  const draft = `${path}.new`;
  await mkdir(data, { recursive: true });
  const file = await createAlone(draft);
  try {
    await giveToOwner(file, data);
    await file.writeFile(`${JSON.stringify({ keys: change(readKeys(data)) }, null, 2)}\n`);
    await file.sync();
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
  await fsync(data);
}

/** Under `sudo` the file would be root's, and the pipeline, unable to read it, would refuse every key. */
async function giveToOwner(file: FileHandle, folder: string): Promise<void> {
  const { uid, gid } = await stat(folder);
  if (process.geteuid?.() === 0 && uid !== 0) await file.chown(uid, gid);
}

async function createAlone(path: string): Promise<FileHandle> {
  const deadline = Date.now() + TURN_MS;
  while (Date.now() < deadline) {
    try {
      return await open(path, 'wx', 0o600);
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error;
    }
    await sleep(20);
  }
  throw new InputError(`another command is changing the keys; if none is, delete ${path}`);
}
