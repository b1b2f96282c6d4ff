import { z } from 'zod';
import { refusalsOf, securityOf } from './security.js';
import { bare, named, type Shape } from './shapes.js';

/** By media type. */
export type Content = Record<string, Shape>;

export interface Reply {
  means: string;
  /** Default: an `Error`. */
  content?: Content;
  headers?: Record<string, Shape>;
}

/** One route, as briefly as it can be said. A parameter whose name ends in `?` is optional. */
export interface Route {
  /** The method's name in a generated client, and so kept for good. */
  id: string;
  summary: string;
  query?: Record<string, Shape>;
  headers?: Record<string, Shape>;
  body?: Content;
  /** By status. A string is the meaning of an `Error`. */
  replies: Partial<Record<number | 'default', Reply | string>>;
}

/** By method and path, such as `GET /v1/policies/{name}/split`. */
export type Routes = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Route>;

export const json = (shape: Shape): Content => ({ 'application/json': shape });
export const gives = (means: string, shape: Shape): Reply => ({ means, content: json(shape) });

export function bodyOf(request: z.ZodType): Content {
  const { $schema, ...shape } = z.toJSONSchema(request, { io: 'input' });
  return json(shape);
}

const RETRY_AFTER = { 'retry-after': { type: 'integer', description: 'In seconds.' } };

/** OpenAPI's Operation Object. */
export function operationOf(path: string, route: Route, tag: string): object {
  const { id, summary, query, headers, body, replies } = route;
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(
    ([, name]) => [name!, { type: 'string' }] as const,
  );
  const responses = Object.entries({
    default: 'Any other failure.',
    ...refusalsOf(path),
    ...replies,
  });
  return {
    operationId: id,
    summary,
    tags: [tag],
    security: securityOf(path),
    parameters: [
      ...parametersOf('path', Object.fromEntries(inPath)),
      ...parametersOf('query', query),
      ...parametersOf('header', headers),
    ],
    requestBody: body && { required: true, content: contentOf(body) },
    responses: Object.fromEntries(
      responses.map(([status, reply]) => [status, responseOf(status, reply)]),
    ),
  };
}

function parametersOf(place: string, shapes: Record<string, Shape> = {}): object[] {
  return Object.entries(shapes).map(([name, { description, ...schema }]) => ({
    name: bare(name),
    in: place,
    required: name === bare(name),
    description,
    schema,
  }));
}

function responseOf(status: string, reply: Reply | string): object {
  const {
    means,
    content = json(named('Error')),
    headers = ['429', '503'].includes(status) ? RETRY_AFTER : undefined,
  }: Reply = typeof reply === 'string' ? { means: reply } : reply;
  return {
    description: means,
    content: contentOf(content),
    headers: headers && contentOf(headers),
  };
}

function contentOf(shapes: Record<string, Shape>): object {
  return Object.fromEntries(Object.entries(shapes).map(([key, schema]) => [key, { schema }]));
}
