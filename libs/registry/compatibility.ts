import { describeError } from '../errors/errors.js';
import { typeOf } from '../records/reader.js';
import type { AvroType, Schema } from '../records/schemas.js';

/** Each way in which the current schemas would fail a released version's data or its readers. */
export function findBreaks(current: readonly Schema[], released: readonly Schema[]): string[] {
  return released.flatMap((old) =>
    [...breaksOf(old, current)].map(
      (cause) => `${old.name}, released as id ${old.schema_id}: ${cause}`,
    ),
  );
}

function* breaksOf(old: Schema, current: readonly Schema[]): Generator<string> {
  const holder = current.find(
    ({ name, schema_id }) => schema_id === old.schema_id && name !== old.name,
  );
  if (holder) yield `its id is reused by ${holder.name}`;
  const next = current.find(({ name }) => name === old.name);
  if (!next) {
    yield 'it was removed';
    return;
  }
  if (next.topic !== old.topic) yield `it moved to the topic ${next.topic}`;
  if (old.also_on && next.also_on !== old.also_on) yield `it left the topic ${old.also_on}`;
  if (next.schema_id < old.schema_id) yield 'a later version needs a higher schema_id';

  const [before, after] = [typeOf(old), typeOf(next)];
  if (next.schema_id === old.schema_id && !after.equals(before)) {
    yield 'its layout changed, which needs a new schema_id';
  }
  for (const [reader, writer, failure] of [
    [after, before, 'old data cannot be read'],
    [before, after, 'old readers cannot read new data'],
  ] as const) {
    try {
      reader.createResolver(writer);
    } catch (error) {
      yield `${failure}: ${describeError(error)}`;
    }
  }

  // Avro resolves these without complaint, and silently loses or rescales the values.
  const units = new Map(unitsOf(next, old.name));
  for (const [path, unit] of unitsOf(old, old.name)) {
    if (!units.has(path)) yield `${path} was removed or renamed`;
    else if (units.get(path) !== unit) yield `${path} changed its logical type`;
  }
}

/** The path of every plain value in a type, with its logical type if it has one. */
function unitsOf(type: AvroType, path: string): [path: string, unit: string | null][] {
  if (typeof type === 'string') return [[path, null]];
  if (Array.isArray(type)) return unitsOf(type[1], path);
  switch (type.type) {
    case 'record':
      return type.fields.flatMap((field) => unitsOf(field.type, `${path}.${field.name}`));
    case 'array':
      return unitsOf(type.items, path);
    case 'map':
      return unitsOf(type.values, path);
    case 'enum':
      return [[path, null]];
    default:
      return [[path, type.logicalType]];
  }
}
