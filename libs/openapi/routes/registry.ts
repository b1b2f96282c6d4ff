import { gives, json, type Route, type Routes } from '../route.js';
import { arrayOf, boolean, integer, object, string, type Shape } from '../shapes.js';

const schema = object({ schema: string });
const version = object({ subject: string, version: integer, id: integer, schema: string });
const level = object({ compatibilityLevel: string });

const route = (id: string, summary: string, reply: Shape, rest: Partial<Route> = {}): Route => ({
  id: `registry${id}`,
  summary,
  replies: {
    200: gives("As Confluent's Schema Registry answers.", reply),
    default: gives(
      "A refusal, with Confluent's code.",
      object({ error_code: integer, message: string }),
    ),
  },
  ...rest,
});

/** The part of Confluent's REST API that its clients need to read and write the topics. */
export const registry: Routes = {
  'GET /registry': route('Root', 'Show that the registry answers', object()),
  'GET /registry/subjects': route('Subjects', 'List the subjects', arrayOf(string)),
  'POST /registry/subjects/{subject}': route('LookUp', "Find a schema's version", version, {
    body: json(schema),
  }),
  'GET /registry/subjects/{subject}/versions': route(
    'Versions',
    "List a subject's versions",
    arrayOf(integer),
  ),
  'POST /registry/subjects/{subject}/versions': route(
    'Register',
    "Give the id of one of onpolicy's schemas, and refuse any other",
    object({ id: integer }),
    { body: json(schema) },
  ),
  'GET /registry/subjects/{subject}/versions/{version}': route(
    'Version',
    'Give a version',
    version,
  ),
  'GET /registry/subjects/{subject}/versions/{version}/schema': route(
    'VersionSchema',
    "Give a version's Avro schema",
    object(),
  ),
  'GET /registry/schemas/types': route('Types', 'List the kinds of schema', arrayOf(string)),
  'GET /registry/schemas/ids/{id}': route('Schema', 'Give the schema with an id', schema),
  'GET /registry/schemas/ids/{id}/versions': route(
    'SchemaVersions',
    'List the versions with an id',
    arrayOf(object({ subject: string, version: integer })),
  ),
  'GET /registry/config': route('Level', 'Give the compatibility level', level),
  'GET /registry/config/{subject}': route('SubjectLevel', "Give a subject's level", level, {
    query: { 'defaultToGlobal?': boolean },
  }),
  'PUT /registry/config/{subject}': route(
    'SetSubjectLevel',
    'Acknowledge a level, and change nothing',
    object({ compatibility: string }),
  ),
};
