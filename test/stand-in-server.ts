import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterEach } from '@jest/globals';
import { pino } from 'pino';
import { Artifacts } from '../libs/artifacts/artifacts.js';
import type { ConfigInput } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import type { UsageEvent } from '../libs/events/input.js';
import { Screen } from '../libs/privacy/screen.js';
import { ModelProxy } from '../libs/proxy/proxy.js';
import { Recorder } from '../libs/proxy/recorder.js';
import { parseRequest } from '../libs/proxy/request.js';
import { Router } from '../libs/proxy/router.js';
import type { CheckpointPublished } from '../libs/records/types.js';
import { initialRelease, type Release } from '../libs/release/release.js';
import { Fleet } from '../libs/serving/fleet.js';
import { ModelServer } from '../libs/serving/model-server.js';
import type { Api, Body } from '../libs/serving/wire.js';

const closers: (() => unknown)[] = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  closers.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An object is sent as JSON, and an array as a stream. With nothing, it writes its own reply. */
export type Script = (body: Body, response: ServerResponse, path: string) => unknown;

export const event = (chunk: unknown) => `data: ${JSON.stringify(chunk)}\n\n`;

export function refuse(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
}

/** For servers that cannot run here. It lists one model, `coder`, and lasts for one test. */
export async function standIn(owned_by: string, script: Script) {
  const requests: { path: string; body: Body; authorization?: string }[] = [];
  const url = await listen(async (request, response) => {
    if (request.method === 'GET') {
      return void response.end(JSON.stringify({ data: [{ id: 'coder', owned_by }] }));
    }
    const [path, body] = [request.url!, (await json(request)) as Body];
    requests.push({ path, body, authorization: request.headers.authorization });
    const reply = script(body, response, path);
    if (!reply) return;
    const isStream = Array.isArray(reply);
    response.writeHead(200, {
      'content-type': isStream ? 'text/event-stream' : 'application/json',
    });
    response.end(isStream ? `${reply.map(event).join('')}data: [DONE]\n\n` : JSON.stringify(reply));
  });
  return { url, requests };
}

/** Enough of a checkpoint to be routed to. A server knows it as `NAME.h`. */
export const trained = (checkpoint: string, parent = 'base') =>
  ({ type: 'checkpoint_published', checkpoint, parent, content_hash: 'h' }) as CheckpointPublished;

/** The proxy with no pipeline behind it, for one test. What it records lands in `events`. */
export async function bareProxy(flags: ConfigInput, alone = true, events: UsageEvent[] = []) {
  const config = loadConfig({ flags });
  const server = new ModelServer(config.model.url!, null, config.model);
  const fleet = new Fleet(server, config.model, new Artifacts(config.data));
  closers.push(() => Promise.all([server.close(), fleet.close()]));
  const fallbacks: string[] = [];
  const recorder = new Recorder({
    screen: new Screen(config),
    append: async (appended) => void events.push(...appended),
    isTooLarge: () => false,
    logger: pino({ enabled: false }),
  });
  // The live checkpoint and its parent, and whatever else of the release a test sets.
  const checkpoints = ['base'];
  const release: Partial<Release> = {};
  const proxy = new ModelProxy({
    fleet,
    alone,
    onFallback: (policy) => fallbacks.push(policy),
    router: new Router((policy) => {
      const [checkpoint, parent] = checkpoints;
      const lineage = parent ? [trained(checkpoint!, parent)] : [];
      return { ...initialRelease(policy), lineage, ...release };
    }),
    record: recorder.record.bind(recorder),
  });
  const clients: ServerResponse[] = [];
  const url = await listen(async (incoming, response) => {
    const api = incoming.url!.replace('/v1/', '') as Api;
    const request = parseRequest(api, JSON.stringify(await json(incoming)), incoming.headers);
    clients.push(response);
    await proxy.forward(request, config.policies.get(request.policy)!, response);
  });
  const post = (body: Body, init: RequestInit = {}) =>
    fetch(`${url}/v1/${body.messages ? 'chat/' : ''}completions`, {
      method: 'POST',
      body: JSON.stringify({ model: 'default', ...body }),
      ...init,
    });
  return { url, proxy, server, events, checkpoints, release, clients, fallbacks, post };
}

/** The chunks of a streamed reply, without its `[DONE]`. */
export async function chunksOf(response: Response): Promise<Body[]> {
  const lines = (await response.text()).match(/^data: \{.*/gm) ?? [];
  return lines.map((line) => JSON.parse(line.slice('data: '.length)) as Body);
}
