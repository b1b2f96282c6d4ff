import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../package/paths.js';

/** The part of Avro that the project's schemas use. The only union is an optional value. */
export type AvroType =
  | 'string'
  | 'bytes'
  | 'boolean'
  | 'int'
  | 'long'
  | 'double'
  | ['null', AvroType]
  | { type: 'long'; logicalType: 'timestamp-millis' }
  | { type: 'array'; items: AvroType }
  | { type: 'map'; values: AvroType }
  | { type: 'enum'; name: string; symbols: string[] }
  | AvroRecord;

export interface AvroRecord {
  type: 'record';
  name: string;
  doc?: string;
  fields: AvroField[];
}

/** After `doc` come the project's own attributes, which Avro readers ignore. */
export interface AvroField {
  name: string;
  type: AvroType;
  default?: unknown;
  doc?: string;
  /** Bounds of a number, or of each number of an array. */
  minimum?: number;
  maximum?: number;
  /** `id`: short and not empty. `json`: any JSON value, kept as text. */
  format?: 'id' | 'json';
  /** Users' text or tokens, which a private event does not keep. */
  content?: boolean;
}

export interface Schema extends AvroRecord {
  namespace: string;
  /** Its id in Confluent's wire format. An id is never reused. */
  schema_id: number;
  topic: string;
  /** A second topic that may hold it. */
  also_on?: string;
}

export const topicsOf = ({ topic, also_on }: Schema): string[] =>
  also_on ? [topic, also_on] : [topic];

/** Tombstones share their topic only because it is kept for ever. */
export const isReleaseEvent = ({ topic, name }: Schema): boolean =>
  topic === 'checkpoints' && name !== 'tombstone';

/** One line for each version that may lie on somebody's log. Lines are only ever added. */
export const RELEASED_FILE = packagePath('schemas', 'released.jsonl');

export const released: readonly Schema[] = readFileSync(RELEASED_FILE, 'utf8')
  .split('\n')
  .filter((line) => line !== '')
  .map((line) => JSON.parse(line) as Schema);

const firstIdOf = (schema: Schema): number =>
  (released.find(({ name }) => name === schema.name) ?? schema).schema_id;

/** Every file of `schemas/*.avsc`, by its first id, so that a new version keeps its place. */
export const schemas: readonly Schema[] = readdirSync(packagePath('schemas'))
  .filter((file) => file.endsWith('.avsc'))
  .map((file) => JSON.parse(readFileSync(packagePath('schemas', file), 'utf8')) as Schema)
  .sort((a, b) => firstIdOf(a) - firstIdOf(b));

/** The current schemas and those that they replaced, by rising id. */
export const versions: readonly Schema[] = [
  ...released.filter((old) => schemas.every(({ schema_id }) => schema_id !== old.schema_id)),
  ...schemas,
].sort((a, b) => a.schema_id - b.schema_id);

const byName = new Map(schemas.map((schema) => [schema.name, schema]));

export function schemaNamed(name: string): Schema {
  const schema = byName.get(name);
  if (!schema) throw new Error(`there is no schema named ${name}`);
  return schema;
}
