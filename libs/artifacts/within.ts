import { realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { errorCode, InputError } from '../errors/errors.js';
import { partsOf } from './files.js';

/**
 * Throws an `InputError` if a link leads out of the store, which may itself lie behind one. A pipe
 * or a device is refused too, as hashing it might never end. What is missing is left to the caller.
 */
export async function requireWithin(root: string, path: string): Promise<void> {
  try {
    const inside = (await realpath(root)) + sep;
    const check = async (file: string): Promise<void> => {
      if (!(await realpath(file)).startsWith(inside)) {
        throw new InputError(`${file} is a link that leads out of the artifact store`);
      }
      const found = await stat(file);
      if (!found.isFile() && !found.isDirectory()) throw new InputError(`${file} is not a file`);
    };
    await check(path);
    for (const part of await partsOf(path)) await check(join(path, part));
  } catch (error) {
    if (errorCode(error) === 'ELOOP') throw new InputError(`${path} holds a circle of links`);
    if (!['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')) throw error;
  }
}
