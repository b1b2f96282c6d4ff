// Past the gateway a subject is a hash alone: a statement's text is kept in ClickHouse's own logs.
import { hash } from 'node:crypto';

export const KINDS = ['user', 'scope', 'conversation'] as const;

export type Kind = (typeof KINDS)[number];

/** What a tombstone can name. `taste` takes a configured policy. */
type Named = Kind | 'convention' | 'taste';

/** Tombstones are kept for ever, so this can never change. */
export function hashOf(kind: Named, name: string): string {
  return hash('sha256', `${kind}:${name}`).slice(0, 32);
}

/** SQL for `hashOf`, of a column. */
export function hashSql(kind: Named, column: string): string {
  return `lower(substring(hex(SHA256(concat('${kind}:', ${column}))), 1, 32))`;
}
