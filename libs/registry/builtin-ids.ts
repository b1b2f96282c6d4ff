import { createHash } from 'node:crypto';
import { schemas } from '../records/schemas.js';

/** Each record's id inside the process, and on a log that has no outside registry. */
export const BUILTIN_IDS: Readonly<Record<string, number>> = Object.fromEntries(
  schemas.map(({ name, schema_id }) => [name, schema_id]),
);

/**
 * The same ids, under keys that change with each schema's text. A log that records these can
 * refuse another registry, and still take a new version, to which its own registry gives a new id.
 */
export function byVersion(ids: Readonly<Record<string, number>>): Record<string, number> {
  return Object.fromEntries(
    schemas
      .filter(({ name }) => name in ids)
      .map((schema) => {
        const digest = createHash('sha256').update(JSON.stringify(schema)).digest('hex');
        return [`${schema.name}@${digest.slice(0, 8)}`, ids[schema.name]!];
      }),
  );
}
