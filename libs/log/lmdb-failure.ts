import { constants } from 'node:os';
import { shortageAt } from '../disk/space.js';
import { errorCode } from '../errors/errors.js';
import { withDeadline } from '../processes/deadline.js';

const CAUSE_MS = 1000;

/** What to throw for a write that LMDB did not commit. */
export async function failureOfWrite(error: unknown, folder: string): Promise<Error> {
  // A failed commit's cause is a rejected promise, which ends the process unless it is read.
  const { commitError } = error as { commitError?: Promise<never> };
  const cause = commitError
    ? await withDeadline(commitError, CAUSE_MS, 'LMDB').catch((reason: unknown) => reason)
    : error;
  const shortage = shortageAt(folder);
  if (shortage) return new Error(shortage);
  // LMDB reports a write that was cut short as an I/O error.
  const isShort = errorCode(cause) === String(constants.errno.EIO);
  const hint = isShort ? ', as when a disk is full or a file has reached its limit' : '';
  return new Error(`the log in ${folder} could not be written${hint}`, { cause });
}
