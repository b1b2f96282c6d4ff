import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { errorCode } from '../errors/errors.js';
import { decodeText } from '../text/decode.js';

type Answer = string | null | undefined;

/** An editor's unsaved text. Null: the file is gone. Undefined: read the disk. */
export type ReadText = (path: string) => Answer | PromiseLike<Answer>;

/** Checks take turns, so one that hung would hold up the rest. */
const READ_TIMEOUT_MS = 5000;

/** Its deadline keeps no process alive. */
export async function readBuffer(
  path: string,
  readText: ReadText,
  maxBytes: number,
): Promise<Answer> {
  const late = once(AbortSignal.timeout(READ_TIMEOUT_MS), 'abort').then(() => {
    throw new Error(`readText did not answer in ${READ_TIMEOUT_MS / 1000} s`);
  });
  const text = await Promise.race([late, (async () => readText(path))()]);
  if (text !== undefined) checkSize(sizeOf(text), maxBytes);
  return text;
}

/** Only a file that is absent is null: one that cannot be read says nothing, and throws. */
export function readDisk(path: string, maxBytes: number): string | null {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    checkSize(stats.size, maxBytes);
    return decodeText(readFileSync(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')) return null;
    throw error;
  }
}

export function sizeOf(text: unknown): number {
  if (text === null) return 0;
  if (typeof text === 'string') return Buffer.byteLength(text);
  throw new Error("a file's text must be a string, or null where the file is absent");
}

export function checkSize(bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) throw new Error(`it is over ${maxBytes} bytes (maxFileBytes)`);
}
