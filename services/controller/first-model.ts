import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { optional, replaceFile } from '../../libs/model/files.js';

const FILE = 'first-model';

/**
 * The revision of the first model that a data folder ran with. The log names a policy's base model
 * only with its first batch, and the model may be changed before that.
 */
export async function firstRevision(data: string, revision: string): Promise<string> {
  const path = join(data, FILE);
  const first = await optional(readFile(path, 'utf8'));
  if (first === undefined) await replaceFile(path, revision);
  return first ?? revision;
}
