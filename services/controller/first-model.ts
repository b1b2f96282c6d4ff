import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../libs/errors/errors.js';

const FILE = 'first-model';

/**
 * The revision of the first model that a data folder ran with. The log names a policy's base model
 * only with its first batch, and the model may be changed before that.
 */
export async function firstRevision(data: string, revision: string): Promise<string> {
  const path = join(data, FILE);
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    await writeFile(`${path}.new`, revision, { flush: true });
    await rename(`${path}.new`, path);
    return revision;
  }
}
