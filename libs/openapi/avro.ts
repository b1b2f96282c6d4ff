import { MAX_ID_LENGTH } from '../events/conform.js';
import type { AvroField, AvroRecord, AvroType, Schema } from '../records/schemas.js';
import * as shapes from './shapes.js';
import { arrayOf, mapOf, named, nullable, object, oneOf, type Shape } from './shapes.js';

/** A record is `sent` with its defaults left out and nothing unknown, and `given` whole. */
export type Direction = 'sent' | 'given';

export const componentName = ({ name }: AvroRecord): string =>
  name.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());

/** A topic's record as JSON, where `type` names it. */
export function recordShape(schema: Schema, direction: Direction): Shape {
  return structure(schema, direction, { type: oneOf(schema.name) });
}

/** Any of these records, each of which is a component. */
export function unionShape(schemas: readonly Schema[]): Shape {
  const references = schemas.map((schema) => named(componentName(schema)));
  const mapping = schemas.map(({ name }, index): [string, unknown] => [
    name,
    references[index]!.$ref,
  ]);
  return {
    oneOf: references,
    discriminator: { propertyName: 'type', mapping: Object.fromEntries(mapping) },
  };
}

export function structure(record: AvroRecord, direction: Direction, tag = {}): Shape {
  const fields = record.fields.map((field): [string, Shape] => {
    const isOptional = direction === 'sent' && 'default' in field;
    const hasDefault = isOptional && typeof field.default !== 'object';
    return [
      isOptional ? `${field.name}?` : field.name,
      {
        ...shapeOf(field.type, field, direction),
        description: field.doc,
        ...(hasDefault && { default: field.default }),
      },
    ];
  });
  return {
    description: record.doc,
    ...object({ ...tag, ...Object.fromEntries(fields) }),
    ...(direction === 'sent' && { additionalProperties: false }),
  };
}

function shapeOf(type: AvroType, field: AvroField, direction: Direction): Shape {
  const { format, minimum, maximum } = field;
  const isSent = direction === 'sent';
  if (isSent && format === 'json') return {};
  if (Array.isArray(type)) return nullable(shapeOf(type[1], field, direction));
  switch (type) {
    case 'string':
    case 'bytes':
      return {
        ...shapes.string,
        ...(format === 'id' && { minLength: 1, maxLength: MAX_ID_LENGTH }),
      };
    case 'boolean':
      return shapes.boolean;
    case 'int':
    case 'long':
      return { ...shapes.integer, format: type === 'int' ? 'int32' : 'int64', minimum, maximum };
    case 'double':
      return { ...shapes.number, format: 'double', minimum, maximum };
  }
  switch (type.type) {
    case 'long': {
      const epoch = { ...shapes.integer, format: 'int64', title: 'epoch milliseconds' };
      return isSent ? { anyOf: [epoch, { ...shapes.string, format: 'date-time' }] } : epoch;
    }
    case 'enum':
      return oneOf(...type.symbols);
    case 'array':
      return arrayOf(shapeOf(type.items, field, direction));
    case 'map':
      return mapOf(isSent ? {} : shapeOf(type.values, field, direction));
    case 'record':
      return structure(type, direction);
  }
}
