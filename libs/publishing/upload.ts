// An upload's body is a folder's files end to end, in order of name: the very bytes that its
// content hash covers. The query gives the names and sizes, so the bounds are checked up front.
import { createHash } from 'node:crypto';
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { sum } from '../stats/sum.js';
import { sha256 } from './requests.js';

export const MAX_UPLOAD_BYTES = 16 * 2 ** 30;
const MAX_FILES = 64;

const file = z
  .string()
  .regex(
    /^\w[\w.-]{0,127}:\d{1,15}$/,
    'must be NAME:BYTES, with a name of letters, digits, dots, dashes and _ that begins with no dot',
  )
  .transform((given) => ({ name: given.split(':')[0]!, bytes: Number(given.split(':')[1]) }));

export const uploadRequest = z.strictObject({
  file: z
    .preprocess((given) => [given ?? []].flat(), z.array(file).min(1).max(MAX_FILES))
    .refine(
      (files) => files.every(({ name }, at) => at === 0 || files[at - 1]!.name < name),
      'must be in order of name, by character code, with none twice',
    ),
  content_hash: sha256,
});

export type UploadRequest = z.output<typeof uploadRequest>;

export const sizeOf = (upload: UploadRequest): number => sum(upload.file.map(({ bytes }) => bytes));

/** Cuts the body into a new folder. Throws an `InputError` unless it is all that was announced. */
export async function receive(
  upload: UploadRequest,
  body: AsyncIterable<Buffer>,
  folder: string,
): Promise<void> {
  const files = upload.file.map(({ name, bytes }) => ({ path: join(folder, name), left: bytes }));
  await mkdir(folder);
  // Where letter case is ignored, two names can be one file.
  for (const { path } of files) await writeFile(path, '', { flag: 'wx' });

  const hash = createHash('sha256');
  const wrongSize = (how: string): InputError =>
    new InputError(`the body is ${how} than the ${sizeOf(upload)} bytes of its files`);
  for await (let chunk of body) {
    hash.update(chunk);
    while (chunk.length > 0) {
      const current = files.find(({ left }) => left > 0);
      if (!current) throw wrongSize('longer');
      const part = chunk.subarray(0, current.left);
      await appendFile(current.path, part);
      current.left -= part.length;
      chunk = chunk.subarray(part.length);
    }
  }
  if (files.some(({ left }) => left > 0)) throw wrongSize('shorter');
  if (hash.digest('hex') !== upload.content_hash) {
    throw new InputError('content_hash is not the SHA-256 of the body');
  }
}
