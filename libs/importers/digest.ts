import { createHash } from 'node:crypto';

/** A short name for some JSON values, for what has no id of its own. */
export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 24);
}
