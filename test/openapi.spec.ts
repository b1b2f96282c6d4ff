import { execFile } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { FastifyInstance } from 'fastify';
import { parseEvent } from '../libs/events/input.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { packagePath } from '../libs/package/paths.js';
import { schemaNamed } from '../libs/records/schemas.js';
import { completion, inference, signal } from './events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

type Content = Record<string, { schema: object }>;

interface Operation {
  operationId: string;
  parameters: { name: string; in: string; required: boolean }[];
  requestBody?: { content: Content };
  responses: Record<string, { content: Content; headers?: object }>;
}

/** Prints the document, if it is valid, with its references resolved. Jest cannot load the parser. */
const VALIDATE = `fetch(process.argv[1])
  .then((reply) => reply.json())
  .then((document) => require('@apidevtools/swagger-parser').validate(document))
  .then((api) => console.log(JSON.stringify(api)))`;

const ajv = new Ajv2020({ strict: false, validateFormats: false });
const apps = new Map<FastifyInstance, string[]>();
const operations = new Map<string, Operation>();
let components: Record<string, object>;
let pipeline: RunningPipeline;

subscribe('fastify.initialization', (message) => {
  const { fastify } = message as { fastify: FastifyInstance };
  apps.set(fastify, []);
  fastify.addHook('onRoute', ({ method, url }) => {
    apps.get(fastify)!.push(`${String(method)} ${url.replace(/:(\w+)/g, '{$1}')}`);
  });
});

beforeAll(async () => {
  const open = jest.spyOn(LmdbLog, 'open');
  const source = scratchFolder();
  cpSync(packagePath('models/tiny-code'), source, { recursive: true });
  writeFileSync(join(source, 'chat_template.jinja'), '{{ messages[0].content }}');
  pipeline = await runPipeline({ model: { source } });
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['-e', VALIDATE, `${pipeline.url}/openapi.json`],
    { cwd: packagePath(), maxBuffer: 2 ** 24 },
  );
  const api = JSON.parse(stdout) as {
    paths: Record<string, Record<string, Operation>>;
    components: { schemas: typeof components };
  };
  components = api.components.schemas;
  for (const [path, methods] of Object.entries(api.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      operations.set(`${method.toUpperCase()} ${path}`, operation);
    }
  }
  const log = await (open.mock.results[0]!.value as Promise<LmdbLog>);
  await log.append([
    toMessage({ type: 'training_failed', policy: 'tab', batch_id: 'b', reason: 'r' }),
  ]);
  await pipeline.client.send(completion('e', 'accepted', { sampling: { temperature: 1 } }));
  await pipeline.client.settle();
});
afterAll(() => pipeline.stop());

function faultsOf(schema: object, value: unknown) {
  const validate = ajv.compile(schema);
  return validate(value) ? [] : validate.errors;
}

const prompt = { model: 'tab', max_tokens: 2 };
const schema = { schema: JSON.stringify(schemaNamed('close')) };

/** A request, with each path parameter as `{name=value}`; the status to expect; and its body. */
const CALLS: [string, number, unknown?][] = [
  ['POST /v1/events', 202, [inference('a'), signal('close', 'a')]],
  ['POST /v1/events', 400, inference('a', { policy: 'none' })],
  ['POST /v1/forget', 200, { conversation_id: 'e', dry_run: true }],
  ['POST /v1/forget', 400, {}],
  ['POST /v1/traces', 200, { resourceSpans: [] }],
  ['POST /v1/traces', 400, { resourceSpans: 1 }],
  ['POST /v1/logs', 200, { resourceLogs: [] }],
  ['POST /v1/metrics', 200, {}],
  ['POST /v1/completions', 200, { ...prompt, prompt: 'def' }],
  ['POST /v1/completions', 404, { model: 'none', prompt: 'def' }],
  ['POST /v1/chat/completions', 200, { ...prompt, messages: [{ role: 'user', content: 'hi' }] }],
  ['GET /v1/models', 200],
  ['GET /v1/models/{name=tab}', 200],
  ['POST /v1/completions', 200, { ...prompt, prompt: 'def', stream: true }],
  ['GET /v1/policies/{name=tab}/assignment?user_id=user-1', 200],
  ['GET /v1/policies/{name=none}/assignment?user_id=user-1', 404],
  ['GET /v1/policies/{name=tab}/split', 200],
  ['GET /v1/policies/{name=tab}/scope-adapters', 200],
  ['GET /v1/policies/{name=tab}/report?since=2020-01-01T00:00Z&interval=fixed', 200],
  ['GET /v1/conventions?policy=tab&scope=s&deleted=true', 200],
  ['POST /v1/policies/{name=tab}/conventions/selection', 200, { scope: 's', conversation_id: 'c' }],
  ['POST /v1/policies/{name=tab}/conventions/{id=none}/marks', 404, { action: 'pin' }],
  ['GET /v1/rewards?policy=tab&from=start&limit=5&wait=1', 200],
  ['GET /v1/rewards?include=tokens', 200],
  ['GET /v1/rewards?cursor=x', 400],
  ['GET /v1/checkpoints', 200],
  ['GET /v1/policies/{name=tab}/batches/{batch_id=none}', 404],
  ['POST /v1/policies/{name=tab}/batches/{batch_id=none}/upload?file=a:1', 400],
  ['GET /v1/policies/{name=tab}/checkpoints/{checkpoint=none}/files', 404],
  ['GET /v1/policies/{name=tab}/checkpoints/{checkpoint=none}/files/{file=a}', 404],
  [
    'POST /v1/checkpoints',
    404,
    { type: 'training_failed', policy: 'p', batch_id: 'b', reason: 'r' },
  ],
  ['POST /v1/policies/{name=tab}/requests', 200, { action: 'pause', reason: 'r' }],
  ['POST /v1/policies/{name=tab}/requests', 409, { action: 'rollback', reason: 'r' }],
  [
    'POST /v1/policies/{name=tab}/exclusions',
    200,
    { since: '2020-01-01', until: '2020-01-02', reason: 'r' },
  ],
  ['GET /v1/explain?episode_id=e&conversation_id=e', 200],
  [
    'POST /v1/policies/{name=none}/proposals',
    404,
    { checkpoint: 'c', url: 'http://127.0.0.1', reason: 'r' },
  ],
  ['GET /v1/explain?episode_id=none', 404],
  ['POST /v1/audit', 200, { policy: 'tab', episodes: 10 }],
  ['POST /v1/rescore', 200, { policy: 'tab', reward: 'agent', since: '2020-01-01T00:00Z' }],
  ['GET /v1/taste?policy=tab&scope=acme', 200],
  ['GET /v1/taste?policy=none', 404],
  ['GET /v1/taste/pairs?policy=tab&scope=acme&limit=3&user_id=ana', 200],
  ['GET /sql?query=SELECT 1&default_format=CSV', 200],
  ['POST /sql', 200, 'SELECT 1'],
  ['POST /sql', 400, 'DROP TABLE episodes'],
  ['GET /sql/ping', 200],
  ['GET /v1/status', 200],
  ['GET /v1/offsets?group=scorer', 200],
  ['GET /v1/doctor', 200],
  ['GET /health', 200],
  ['GET /ready', 200],
  ['GET /metrics', 200],
  ['GET /openapi.json', 200],
  ['GET /', 200],
  ['GET /console/{file=none}', 404],
  ['GET /v1/policies/{name=tab}', 200],
  ['GET /registry', 200],
  ['GET /registry/subjects', 200],
  ['POST /registry/subjects/{subject=onpolicy.close}', 200, schema],
  ['GET /registry/subjects/{subject=onpolicy.close}/versions', 200],
  ['GET /registry/subjects/{subject=none}/versions', 404],
  ['POST /registry/subjects/{subject=onpolicy.close}/versions', 200, schema],
  ['GET /registry/subjects/{subject=onpolicy.close}/versions/{version=latest}', 200],
  ['GET /registry/subjects/{subject=onpolicy.close}/versions/{version=1}/schema', 200],
  ['GET /registry/schemas/types', 200],
  ['GET /registry/schemas/ids/{id=1}', 200],
  ['GET /registry/schemas/ids/{id=1}/versions', 200],
  ['GET /registry/config', 200],
  ['GET /registry/config/{subject=onpolicy.close}?defaultToGlobal=true', 200],
  ['PUT /registry/config/{subject=onpolicy.close}', 200],
];

const routeOf = (call: string) => call.split('?')[0]!.replace(/=[^}]*/g, '');

describe('/openapi.json', () => {
  it('has exactly the routes that the gateway registers', () => {
    const [, routes] = [...apps].find(([app]) => app.listeningOrigin === pipeline.url)!;
    // Fastify adds a HEAD to each GET, and a wildcard only answers 404.
    const served = routes.filter((route) => !route.startsWith('HEAD') && !route.endsWith('*'));
    expect([...operations.keys()].sort()).toEqual(served.sort());
    const ids = [...operations.values()].map(({ operationId }) => operationId);
    expect(new Set(ids).size).toBe(ids.length);
  });

  it('has each of its routes called below', () => {
    expect(new Set(CALLS.map(([call]) => routeOf(call)))).toEqual(new Set(operations.keys()));
  });

  it.each(CALLS.map(([call, status, body]) => ({ call, status, body })))(
    'describes $call and its $status',
    async ({ call, status, body }) => {
      const { parameters, requestBody, responses } = operations.get(routeOf(call))!;
      const [, method, path] = /(\w+) (.*)/.exec(call.replace(/\{\w+=([^}]*)\}/g, '$1'))!;
      const url = new URL(path!, pipeline.url);
      const names = parameters.map(({ name }) => name);
      expect(names).toEqual(expect.arrayContaining([...url.searchParams.keys()]));
      const sent = typeof body === 'string' ? 'text/plain' : 'application/json';
      if (body) expect(faultsOf(requestBody!.content[sent]!.schema, body)).toEqual([]);

      const reply = await fetch(url, {
        method,
        headers: body ? { 'content-type': sent } : {},
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
      const text = await reply.text();
      expect([reply.status, text]).toEqual([status, text]);
      const { content, headers = {} } = responses[status] ?? responses.default!;
      const type = reply.headers.get('content-type')!.split(';')[0]!;
      const value: unknown = type === 'application/json' ? JSON.parse(text) : text;
      expect(faultsOf(content[type]!.schema, value)).toEqual([]);
      expect([...reply.headers.keys()]).toEqual(expect.arrayContaining(Object.keys(headers)));
      // An empty page would match any schema of a record.
      expect(text).not.toContain('"records":[]');
    },
  );

  it.each([
    [true, inference('e', { at: '2026-01-02T03:04:05Z', attributes: { a: [1] }, user_id: null })],
    [true, signal('tool_call', 'e', { name: 'grep', status: 'ok', input: { pattern: 'x' } })],
    [true, signal('edit_check', 'e', { edit_id: 'x', survival: 1, at: 1_800_000_000_000 })],
    [false, signal('edit_check', 'e', { edit_id: 'x', survival: 1.5 })],
    [false, signal('tool_call', 'e', { name: 'grep', status: 'good' })],
    [false, signal('suggestion', 'e', { outcome: 'accepted', episode_id: undefined })],
    [false, signal('close', 'e', { episode: 'e' })],
    [false, signal('close', 'e', { id: '' })],
    [false, inference('e', { logprobs: [0.5, -1] })],
    [false, inference('e', { sampling: { heat: 1 } })],
  ])('agrees with the gateway that it is %p that %j is an event', (isValid, event) => {
    expect(faultsOf(components.Event!, event)!.length === 0).toBe(isValid);
    const parse = expect(() => parseEvent(event));
    (isValid ? parse.not : parse).toThrow();
  });
});
