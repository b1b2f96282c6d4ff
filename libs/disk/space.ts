import { statfsSync } from 'node:fs';
import { describeError } from '../errors/errors.js';

const MB = 2 ** 20;

/** Left for what is already acknowledged: its rewards, its rows, and an operator's rollback. */
const LARGEST_RESERVE_BYTES = 256 * MB;
const RESERVED_SHARE = 0.02;

/** An error of another process or a native library has lost its code. EDQUOT may come as 122. */
const NO_ROOM =
  /\b(ENOSPC|EDQUOT|EFBIG|system error -122)\b|no space left|not enough space|quota exceeded|file too large|disk .* is full/i;

export interface Space {
  free: number;
  reserve: number;
}

/** In bytes, of the file system that holds `path`. */
export function spaceAt(path: string): Space {
  const { bsize, blocks, bavail } = statfsSync(path);
  return {
    free: bavail * bsize,
    reserve: Math.min(LARGEST_RESERVE_BYTES, RESERVED_SHARE * blocks * bsize),
  };
}

/** Why nothing new should be stored at `path`, if that is so. */
export function shortageAt(path: string): string | null {
  const { free, reserve } = spaceAt(path);
  if (free >= reserve) return null;
  return (
    `the disk that holds ${path} is full: ${megabytes(free)} are free, ` +
    `and new events need ${megabytes(reserve)}`
  );
}

/** Whether a write failed for want of room, which is no fault of what was being written. */
export function isDiskFull(error: unknown): boolean {
  return NO_ROOM.test(describeError(error));
}

export function megabytes(bytes: number): string {
  return `${(bytes / MB).toLocaleString('en', { maximumFractionDigits: 1 })} MB`;
}
