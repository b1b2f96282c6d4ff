import avro from 'avsc';
import { describeError, InputError } from '../errors/errors.js';
import { checkFraming } from './framing.js';
import type { AvroRecord } from './schemas.js';

/** Reads one version of a record as the current one. Throws an `InputError` for bad bytes. */
export type Reader = (body: Buffer) => object;

export function typeOf(schema: AvroRecord): avro.Type {
  // Left to choose, avsc would change a value's shape when its union gains a branch.
  return avro.Type.forSchema(schema as avro.Schema, { wrapUnions: false });
}

/** Throws if what `written` describes cannot be read as `current`. */
export function readerOf(current: AvroRecord, written: avro.Type): Reader {
  const type = typeOf(current);
  const resolver = type.equals(written) ? undefined : type.createResolver(written);
  return (body) => {
    try {
      checkFraming(written, body);
      return type.fromBuffer(body, resolver) as object;
    } catch (error) {
      throw unreadable(current.name, error);
    }
  };
}

export function unreadable(name: string, error: unknown): InputError {
  return new InputError(`not a valid Avro ${name}: ${describeError(error)}`);
}
