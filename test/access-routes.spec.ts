import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { createClient } from '@clickhouse/client';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { FastifyInstance } from 'fastify';
import OpenAI from 'openai';
import { request } from 'undici';
import { freePorts } from '../infra/free-ports.js';
import { newKey } from '../libs/access/keys.js';
import { ROLES, type Role } from '../libs/access/rule.js';
import { packagePath } from '../libs/package/paths.js';
import { bearer, keysFor } from './keys.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { migratedFolder, scratchFolder } from './scratch.js';

const routesOf = new Map<FastifyInstance, string[]>();
subscribe('fastify.initialization', (message) => {
  const { fastify } = message as { fastify: FastifyInstance };
  routesOf.set(fastify, []);
  fastify.addHook('onRoute', ({ method, url }) => {
    routesOf.get(fastify)!.push(...[method].flat().map((one) => `${one} ${url}`));
  });
});

const { keys, access } = keysFor({
  emit: { roles: ['emit'] },
  read: { roles: ['read'] },
  train: { roles: ['train'] },
  admin: { roles: ['admin'] },
  scoped: { roles: ['admin'], scope: 'acme' },
});
const source = packagePath('models/tiny-code');

/** By route, `open` or the roles. `scoped` is whether a key with a scope is let in, where `:name` is the shared policy. */
type Expected = Record<string, string>;

const ANY = 'emit read train, scoped';

/** Written by hand. A route that is not here must answer an admin with no scope, and nobody else. */
const GATEWAY: Expected = {
  'GET /': 'open',
  'GET /console/:file': 'open',
  'GET /health': 'open',
  'GET /ready': 'open',
  'GET /openapi.json': 'open',
  'GET /sql/ping': 'open',
  'POST /v1/events': 'emit, scoped',
  'POST /v1/traces': 'emit, scoped',
  'POST /v1/logs': 'emit, scoped',
  'POST /v1/metrics': 'emit, scoped',
  'POST /v1/completions': 'emit, scoped',
  'POST /v1/chat/completions': 'emit, scoped',
  'GET /v1/policies/:name/assignment': 'emit read, scoped',
  'GET /v1/policies/:name/split': 'emit read, scoped',
  'POST /v1/policies/:name/conventions/selection': 'emit read, scoped',
  'GET /v1/models': ANY,
  'GET /v1/models/:name': ANY,
  'GET /v1/status': ANY,
  'GET /v1/offsets': ANY,
  'GET /v1/checkpoints': ANY,
  '/registry': ANY,
  'GET /v1/rewards': 'read train, scoped',
  'GET /v1/policies/:name': 'read train',
  'GET /v1/explain': 'read, scoped',
  'GET /v1/conventions': 'read, scoped',
  'GET /v1/taste': 'read, scoped',
  'GET /v1/taste/pairs': 'read, scoped',
  'GET /metrics': 'read',
  'GET /sql': 'read',
  'POST /sql': 'read',
  'POST /v1/audit': 'read',
  'POST /v1/rescore': 'read',
  'GET /v1/policies/:name/report': 'read',
  'GET /v1/policies/:name/scope-adapters': 'read',
  'POST /v1/checkpoints': 'train, scoped',
  'GET /v1/policies/:name/batches/:batch_id': 'train',
  'POST /v1/policies/:name/batches/:batch_id/upload': 'train',
  'GET /v1/policies/:name/checkpoints/:checkpoint/files': 'train',
  'GET /v1/policies/:name/checkpoints/:checkpoint/files/:file': 'train',
  'POST /v1/policies/:name/conventions/:id/marks': 'admin, scoped',
};

const SAMPLER: Expected = {
  'GET /health': 'open',
  'GET /ready': 'open',
  'GET /metrics': 'read',
  'GET /v1/models': 'emit',
  'POST /v1/completions': 'emit',
  'POST /v1/chat/completions': 'emit',
};

/** The body is not JSON and the query is unknown, so whoever is let in changes nothing. */
async function statusOf(base: string, route: string, headers: Record<string, string> = {}) {
  const [method, path] = route.split(' ') as [string, string];
  const url = `${base}${path.replace(':name', 'tab').replace(/:\w+|\*/g, 'x')}?nothing=1`;
  const body = ['GET', 'HEAD', 'TRACE'].includes(method) ? undefined : '{';
  const response = await request(url, { method, headers, body });
  await response.body.dump();
  return response.statusCode;
}

function servedAt(url: string): string[] {
  const isThere = ({ server }: FastifyInstance): boolean =>
    (server.address() as { port: number } | null)?.port === Number(new URL(url).port);
  return [...routesOf].find(([app]) => isThere(app))![1];
}

async function expectWalk(url: string, expected: Expected): Promise<void> {
  const routes = servedAt(url);
  expect(routes).toEqual(expect.arrayContaining(Object.keys(expected).filter((r) => r[0] !== '/')));
  const callers = { ...keys, nobody: '', dummy: 'unused', unknown: newKey() };
  const [found, wanted]: [string[], string[]] = [[], []];
  for (const route of routes) {
    const rule =
      expected[route.replace('HEAD', 'GET')] ?? expected[/\/\w*/.exec(route)![0]] ?? 'admin';
    const outcomeOf = (caller: string): string => {
      if (rule === 'open' || caller === 'admin') return 'in';
      if (!(caller in keys)) return '401';
      return rule.includes(caller) ? 'in' : '403';
    };
    for (const [caller, key] of Object.entries(callers)) {
      const status = await statusOf(url, route, key ? bearer(key) : {});
      found.push(`${route} ${caller}: ${[401, 403].includes(status) ? status : 'in'}`);
      wanted.push(`${route} ${caller}: ${outcomeOf(caller)}`);
    }
    const foreign = { ...bearer(keys.admin), origin: 'https://other.example' };
    expect([route, await statusOf(url, route, foreign)]).toEqual([route, 403]);
  }
  expect(found).toEqual(wanted);
}

describe('on a network', () => {
  let sampler: RunningPipeline;
  let gateway: RunningPipeline;

  beforeAll(async () => {
    const network = { host: '0.0.0.0', access };
    // As in docker-compose.yml, both have the same settings. The sampler never calls `url`.
    const model = { source, url: 'http://127.0.0.1', api_key: newKey() };
    sampler = await runPipeline({ ...network, model, warehouse: {} }, ['sampler']);
    gateway = await runPipeline({ ...network, model: { ...model, url: sampler.url } }, [
      'gateway',
      'warehouse',
    ]);
  });
  afterAll(async () => {
    await gateway.stop();
    await sampler.stop();
  });

  it("lets into each of the gateway's routes just whom it should", () =>
    expectWalk(gateway.url, GATEWAY));

  it("lets into each of a lone sampler's routes just whom it should", () =>
    expectWalk(sampler.url, SAMPLER));

  it('tells only a caller with a key that a route does not exist', async () => {
    expect(await statusOf(gateway.url, 'GET /nothing')).toBe(401);
    expect(await statusOf(gateway.url, 'GET /nothing', bearer(keys.emit))).toBe(404);
  });

  it('says in OpenAPI which routes are open', async () => {
    const { paths } = (await (await fetch(`${gateway.url}/openapi.json`)).json()) as {
      paths: Record<string, Record<string, { security: object[] }>>;
    };
    const open = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods)
        .filter(([, { security }]) => security.length === 0)
        .map(([method]) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ':$1')}`),
    );
    expect(open.sort()).toEqual(
      Object.keys(GATEWAY)
        .filter((r) => GATEWAY[r] === 'open')
        .sort(),
    );
  });

  it("serves OpenAI's client, and reaches the sampler with the pipeline's own key", async () => {
    const complete = (apiKey: string) =>
      new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey, maxRetries: 0 }).completions.create({
        model: 'tab',
        prompt: 'def',
        max_tokens: 2,
      });
    // The sampler would refuse the caller's key, which has a scope.
    expect((await complete(keys.scoped)).choices).toHaveLength(1);
    await expect(complete('sk-guess')).rejects.toThrow('401 the key is unknown, or was revoked');
    await expect(complete(keys.read)).rejects.toThrow(
      '403 this needs the role emit, and the key read has read',
    );
  });

  it('takes the key as a password, but only where clients send one', async () => {
    const client = createClient({ url: gateway.url, pathname: '/sql', password: keys.read });
    const rows = await client.query({ query: 'SELECT 7 AS n', format: 'JSONEachRow' });
    expect(await rows.json()).toEqual([{ n: 7 }]);
    await client.close();
    const basic = { authorization: `Basic ${btoa(`anyone:${keys.read}`)}` };
    for (const headers of [basic, { 'x-clickhouse-key': keys.read }]) {
      const routes = ['GET /registry/subjects', 'GET /v1/status'];
      const statuses = await Promise.all(routes.map((r) => statusOf(gateway.url, r, headers)));
      expect(statuses).toEqual([200, 401]);
    }
  });

  it('lets a reader try a reward, and only an admin apply it', async () => {
    const rescore = async (role: Role, apply: boolean) =>
      (await gateway.post('/v1/rescore', { policy: 'tab', apply }, bearer(keys[role]))).status;
    const statuses = [rescore('read', false), rescore('read', true), rescore('admin', true)];
    expect(await Promise.all(statuses)).toEqual([200, 403, 200]);
  });

  it('refuses before any of the body has come, and says what is missing', async () => {
    const sent = httpRequest(`${gateway.url}/v1/events`, {
      method: 'POST',
      headers: { 'content-length': 1000 },
    });
    sent.flushHeaders();
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    const body = JSON.parse(String(await response.toArray())) as object;
    sent.destroy();
    expect([response.statusCode, response.headers['www-authenticate']]).toEqual([401, 'Bearer']);
    expect(body).toMatchObject({
      error: {
        message: 'this needs a key with the role emit, sent as "Authorization: Bearer KEY"',
      },
    });
  });

  it.each(['gateway', 'sampler'] as const)('a %s with no key does not start', async (service) => {
    const settings = { host: '0.0.0.0', model: { source }, warehouse: {} };
    await expect(runPipeline(settings, [service])).rejects.toThrow(
      /0\.0\.0\.0 is not loopback.*`onpolicy keys create NAME/,
    );
  });
});

describe('a process with a sampler within it', () => {
  const listeners = (): string[] =>
    [...routesOf.keys()].flatMap(({ server }) => {
      const address = server.address() as { port: number } | null;
      return address ? [`http://127.0.0.1:${address.port}`] : [];
    });
  const prompt = { model: 'tab', prompt: 'def', max_tokens: 1 };

  it('on loopback needs no key, holds a known one to its roles, and refuses other names', async () => {
    const [port] = await freePorts(1);
    const data = scratchFolder();
    migratedFolder(join(data, 'warehouse'));
    const settings = { access, data, model: { source }, warehouse: { port, password: 'p' } };
    const pipeline = await runPipeline(settings, ['gateway', 'sampler']);
    try {
      const offers = [{}, bearer('unused'), ...ROLES.map((role) => bearer(keys[role]))];
      const statuses = [...offers, bearer(newKey())].map((headers) =>
        statusOf(pipeline.url, 'GET /metrics', headers),
      );
      expect(await Promise.all(statuses)).toEqual([200, 200, 403, 200, 403, 200, 401]);
      const login = { authorization: `Basic ${btoa('default:p')}` };
      const toEngine = [
        {},
        { ...login, host: 'other.example' },
        { ...login, origin: 'null' },
        login,
      ];
      const answers = toEngine.map((headers) =>
        request(`http://127.0.0.1:${port}/?query=SELECT+1`, { headers }),
      );
      expect((await Promise.all(answers)).map((one) => one.statusCode)).toEqual([
        403, 403, 403, 200,
      ]);
      expect(listeners()).toHaveLength(2);
      for (const url of listeners()) {
        for (const route of servedAt(url)) {
          expect([route, await statusOf(url, route, { host: 'other.example' })]).toEqual([
            route,
            403,
          ]);
        }
        expect(await statusOf(url, 'GET /health', { origin: 'https://other.example' })).toBe(403);
      }
    } finally {
      await pipeline.stop();
    }
  });

  it('with access.required demands keys on loopback, under any name, of the sampler too', async () => {
    const settings = { access: { ...access, required: true }, model: { source } };
    const pipeline = await runPipeline(settings, ['gateway', 'sampler']);
    try {
      const statuses = listeners().map((url) => statusOf(url, 'GET /v1/models'));
      expect(await Promise.all(statuses)).toEqual([401, 401]);
      const proxied = { ...bearer(keys.read), host: 'rl.example' };
      expect(await statusOf(pipeline.url, 'GET /v1/status', proxied)).toBe(200);
      expect((await pipeline.post('/v1/completions', prompt, bearer(keys.emit))).status).toBe(200);
    } finally {
      await pipeline.stop();
    }
  });
});
