/** A JSON Schema, of the 2020-12 draft that OpenAPI 3.1 uses. */
export type Shape = Record<string, unknown>;

export const string: Shape = { type: 'string' };
export const integer: Shape = { type: 'integer' };
export const number: Shape = { type: 'number' };
export const boolean: Shape = { type: 'boolean' };

export const named = (name: string): Shape => ({ $ref: `#/components/schemas/${name}` });
export const arrayOf = (items: Shape): Shape => ({ type: 'array', items });
export const mapOf = (values: Shape): Shape => ({ type: 'object', additionalProperties: values });
export const oneOf = (...words: string[]): Shape => ({ type: 'string', enum: words });
export const described = (description: string, shape: Shape): Shape => ({ ...shape, description });

export function nullable(shape: Shape): Shape {
  return typeof shape.type === 'string' && !shape.enum
    ? { ...shape, type: [shape.type, 'null'] }
    : { anyOf: [shape, { type: 'null' }] };
}

/** A name that ends in `?` is optional. Other fields are allowed, since replies may gain some. */
export function object(fields: Record<string, Shape> = {}): Shape {
  const entries = Object.entries(fields);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, shape]) => [bare(name), shape])),
    required: Object.keys(fields).filter((name) => name === bare(name)),
  };
}

/** The compiler holds it to exactly the fields of `T`. */
export const objectOf = <T>(fields: Record<keyof T, Shape>): Shape => object(fields);

export const bare = (name: string): string => name.replace(/\?$/, '');
