import { InputError } from '../errors/errors.js';
import { readerOf, typeOf } from './reader.js';
import { schemaNamed, schemas, versions } from './schemas.js';
import type { Topics } from './types.js';
import { bodyOf, frame, schemaIdOf } from './wire.js';

export type Topic = keyof Topics;
export type AnyRecord = Topics[Topic];

const writers = new Map(schemas.map((schema) => [schema.name, { schema, type: typeOf(schema) }]));
const readers = new Map(
  versions.map((version) => {
    const schema = schemaNamed(version.name);
    return [version.schema_id, { schema, read: readerOf(schema, typeOf(version)) }];
  }),
);

export function topicOf(record: AnyRecord): Topic {
  return writers.get(record.type)!.schema.topic as Topic;
}

export function encode(record: AnyRecord): Buffer {
  const { schema, type } = writers.get(record.type)!;
  return frame(schema.schema_id, type.toBuffer(record));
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
  return { type: name, ...reader.read(bodyOf(bytes)) } as Topics[T];
}

/** The plain Avro of a readable record, in its current layout. Only an older one is decoded. */
export function currentBody(bytes: Buffer): Buffer {
  const id = schemaIdOf(bytes)!;
  const { schema } = readers.get(id)!;
  return bodyOf(id === schema.schema_id ? bytes : encode(decode(schema.topic as Topic, bytes)));
}
