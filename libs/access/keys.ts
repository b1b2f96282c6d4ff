import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Grant } from './rule.js';

export const KEY_PREFIX = 'opk_';

/** A key as it is stored: its grant, and its SHA-256 in hex. */
export interface StoredKey extends Grant {
  hash: string;
}

export const newKey = (): string => KEY_PREFIX + randomBytes(32).toString('base64url');

/** A key has 256 random bits, so a slow hash or a salt would add nothing. */
export const hashKey = (key: string): string => hash('sha256', key);

/** In a time that says nothing of how much of them agrees. */
export const isSameHash = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(a), Buffer.from(b));
