import { InputError } from '../errors/errors.js';
import { compileReader } from './avro-input.js';
import { compileWriter } from './avro-output.js';
import type { PackedEvent, PackedInference } from './packed-tokens.js';
import { readerOf, typeOf, unreadable } from './reader.js';
import { schemaNamed, schemas, versions, type Schema } from './schemas.js';
import type { Topics } from './types.js';
import { bodyOf, HEADER_BYTES, schemaIdOf, stamp } from './wire.js';

export type Topic = keyof Topics;
export type AnyRecord = Topics[Topic];

type Read = (bytes: Buffer, packs: boolean) => object;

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

function currentReader({ name, fields }: Schema): Read {
  const read = compileReader(name, fields);
  return (bytes, packs) => {
    try {
      return read(bytes, HEADER_BYTES, packs);
    } catch (error) {
      throw unreadable(name, error);
    }
  };
}

/** Only `avsc` knows how one version is read as another. It is several times slower. */
function olderReader(schema: Schema, version: Schema): Read {
  const read = readerOf(schema, typeOf(version));
  return (bytes) => ({ type: schema.name, ...read(bodyOf(bytes)) });
}

export function topicOf(record: AnyRecord | PackedInference): Topic {
  return writers.get(record.type)!.schema.topic as Topic;
}

export function encode(record: AnyRecord | PackedInference): Buffer {
  const { schema, write } = writers.get(record.type)!;
  return stamp(schema.schema_id, write(record, HEADER_BYTES));
}

/** Throws an `InputError` that says why, if the bytes are not one record of this topic. */
export function decode<T extends Topic>(topic: T, bytes: Buffer): Topics[T] {
  return readRecord(topic, bytes, false) as Topics[T];
}

/** As `decode`, but long runs of tokens are checked and left in the bytes. */
export function decodePacked(bytes: Buffer): PackedEvent {
  return readRecord('usage', bytes, true) as PackedEvent;
}

function readRecord(topic: Topic, bytes: Buffer, packs: boolean): object {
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
  return reader.read(bytes, packs);
}

/** The plain Avro of a readable record, in its current layout. Only an older one is decoded. */
export function currentBody(bytes: Buffer): Buffer {
  const id = schemaIdOf(bytes)!;
  const { schema } = readers.get(id)!;
  return bodyOf(id === schema.schema_id ? bytes : encode(decode(schema.topic as Topic, bytes)));
}
