import { InputError } from '../errors/errors.js';
import { compileReader } from './avro-input.js';
import { compileWriter } from './avro-output.js';
import { readerOf, typeOf, unreadable } from './reader.js';
import { schemaNamed, schemas, versions, type Schema } from './schemas.js';
import type { Topics } from './types.js';
import { bodyOf, HEADER_BYTES, schemaIdOf, stamp } from './wire.js';

export type Topic = keyof Topics;
export type AnyRecord = Topics[Topic];

const writers = new Map(
  schemas.map((schema) => [schema.name, { schema, write: compileWriter(schema.fields) }]),
);
const readers = new Map(
  versions.map((version) => {
    const schema = schemaNamed(version.name);
    const read = version === schema ? currentReader(schema) : olderReader(schema, version);
    return [version.schema_id, { schema, read }];
  }),
);

function currentReader({ name, fields }: Schema): (bytes: Buffer) => object {
  const read = compileReader(name, fields);
  return (bytes) => {
    try {
      return read(bytes, HEADER_BYTES);
    } catch (error) {
      throw unreadable(name, error);
    }
  };
}

/** Only `avsc` knows how one version is read as another. It is several times slower. */
function olderReader(schema: Schema, version: Schema): (bytes: Buffer) => object {
  const read = readerOf(schema, typeOf(version));
  return (bytes) => ({ type: schema.name, ...read(bodyOf(bytes)) });
}

export function topicOf(record: AnyRecord): Topic {
  return writers.get(record.type)!.schema.topic as Topic;
}

export function encode(record: AnyRecord): Buffer {
  const { schema, write } = writers.get(record.type)!;
  return stamp(schema.schema_id, write(record, HEADER_BYTES));
}

/** Throws an `InputError` that says why, if the bytes are not one record of this topic. */
export function decode<T extends Topic>(topic: T, bytes: Buffer): Topics[T] {
  const id = schemaIdOf(bytes);
  if (id === undefined) {
    throw new InputError("not in Confluent's wire format: a zero byte and a schema id must lead");
  }
  const reader = readers.get(id);
  if (!reader) {
    throw new InputError(`unknown schema id ${id}: take the id from the gateway's /registry`);
  }
  const { name } = reader.schema;
  if (reader.schema.topic !== topic && reader.schema.also_on !== topic) {
    throw new InputError(`the record is of type ${name}, which does not belong on ${topic}`);
  }
  return reader.read(bytes) as Topics[T];
}

/** The plain Avro of a readable record, in its current layout. Only an older one is decoded. */
export function currentBody(bytes: Buffer): Buffer {
  const id = schemaIdOf(bytes)!;
  const { schema } = readers.get(id)!;
  return bodyOf(id === schema.schema_id ? bytes : encode(decode(schema.topic as Topic, bytes)));
}
