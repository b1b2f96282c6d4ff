import avro from 'avsc';
import { describeError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { typeOf } from '../records/reader.js';
import { versions } from '../records/schemas.js';
import { subjectOf } from './subjects.js';

/** Far above the largest schema, and it bounds the work of compiling a stranger's. */
const MAX_SCHEMA_LENGTH = 256 * 1024;

/** A refusal with Confluent's `error_code`, whose first three digits are the HTTP status. */
export class RegistryError extends Error {
  override readonly name = 'RegistryError';

  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** A schema as Confluent's REST API gives it. */
export interface Version {
  subject: string;
  version: number;
  id: number;
  schema: string;
}

const catalogue: Version[] = versions.map((schema) => ({
  subject: subjectOf(schema),
  version: versions.filter(({ name }) => name === schema.name).indexOf(schema) + 1,
  id: schema.schema_id,
  schema: JSON.stringify(schema),
}));

// Avro's canonical form is the same however a client orders keys, spells names or drops docs.
const canonical = (type: avro.Type): string => JSON.stringify(type.schema());
const byCanonicalForm = new Map(
  versions.map((schema, index) => [canonical(typeOf(schema)), catalogue[index]!]),
);

export const SUBJECTS: readonly string[] = [
  ...new Set(catalogue.map(({ subject }) => subject)),
].sort();

export function versionsOf(subject: string): Version[] {
  const found = catalogue.filter((version) => version.subject === subject);
  if (found.length > 0) return found;
  throw new RegistryError(
    40401,
    `Subject ${quote(subject)} not found. Subjects are named by record, such as onpolicy.inference: use the record name strategy`,
  );
}

export function versionOf(subject: string, number: string): Version {
  const all = versionsOf(subject);
  if (number === 'latest' || number === '-1') return all.at(-1)!;
  if (!/^[1-9]\d*$/.test(number)) {
    throw new RegistryError(
      42202,
      `A version is a positive integer or "latest", got ${quote(number)}`,
    );
  }
  const found = all[Number(number) - 1];
  if (!found) throw new RegistryError(40402, `Version ${number} not found`);
  return found;
}

export function versionWithId(id: string): Version {
  const found = catalogue.find((version) => String(version.id) === id);
  if (!found) throw new RegistryError(40403, `Schema ${quote(id)} not found`);
  return found;
}

/** The version whose bytes are laid out as those of the schema in a request's body. */
export function versionMatching(body: string): Version | undefined {
  try {
    const { schema, schemaType } = JSON.parse(body) as Record<string, unknown>;
    if ((schemaType ?? 'AVRO') !== 'AVRO') throw new Error('schemaType must be AVRO');
    if (typeof schema !== 'string') throw new Error('"schema" must be its JSON, as a string');
    if (schema.length > MAX_SCHEMA_LENGTH) return undefined;
    return byCanonicalForm.get(canonical(avro.Type.forSchema(JSON.parse(schema) as avro.Schema)));
  } catch (error) {
    throw new RegistryError(42201, `Invalid schema: ${describeError(error)}`);
  }
}
