import type { Schema } from '../records/schemas.js';

/** Subjects are named by record, since one topic holds several. */
export function subjectOf({ namespace, name }: Schema): string {
  return `${namespace}.${name}`;
}
