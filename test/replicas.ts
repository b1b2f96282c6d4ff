import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import type { Artifacts } from '../libs/artifacts/artifacts.js';
import { writeAdapter, type Adapter } from '../libs/model/adapter.js';
import type { Model } from '../libs/model/model.js';
import type { Body, Reply } from '../libs/serving/wire.js';
import { startSampler } from '../services/sampler/sampler.js';

export const startReplica = (modelDir: string) =>
  startSampler({ modelDir, port: 0, logger: pino({ enabled: false }) });

/** A balancer that takes its servers in turn. With one, it gives a real server another's faults. */
export async function startFront(...servers: string[]) {
  let turn = 0;
  const front = {
    url: '',
    servers,
    state: 'up' as 'up' | 'down' | 'hung',
    /** Each changes a completion's request or reply in place. */
    onRequest: undefined as ((body: Body) => void) | undefined,
    onReply: undefined as ((reply: Reply) => void) | undefined,
    /** A status that it gives is the answer, and no server is asked. */
    refuse: undefined as ((path: string, body?: Body) => number | false) | undefined,
    /** What it then says. */
    refusal: 'refused',
    keys: new Set<string | undefined>(),
    disconnect: () => server.closeAllConnections(),
    stop: () => server.close().closeAllConnections(),
  };
  const pass = async (path: string, sent: string): Promise<[number, string]> => {
    const body = sent ? (JSON.parse(sent) as Body) : undefined;
    const refusal = front.refuse?.(path, body);
    if (refusal) return [refusal, front.refusal];
    const isCompletion = path.endsWith('completions');
    if (body && isCompletion) front.onRequest?.(body);
    const response = await fetch(front.servers[turn++ % front.servers.length] + path, {
      headers: { 'content-type': 'application/json' },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    if (!isCompletion || !response.ok) return [response.status, await response.text()];
    const reply = (await response.json()) as Reply;
    front.onReply?.(reply);
    return [200, JSON.stringify(reply)];
  };
  const server = createServer((request, response) => {
    front.keys.add(request.headers.authorization);
    if (front.state === 'down') response.destroy();
    if (front.state !== 'up') return;
    text(request)
      .then((sent) => pass(request.url!, sent))
      .then(([status, body]) => response.writeHead(status).end(body))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  front.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return front;
}

export type Front = Awaited<ReturnType<typeof startFront>>;

export async function storeAdapter(artifacts: Artifacts, model: Model, adapter: Adapter) {
  const [artifact] = await artifacts.put('tab/adapter', async (folder) => {
    await mkdir(folder, { recursive: true });
    await writeAdapter(folder, adapter, model);
  });
  return artifact;
}

export async function adaptersOn(url: string): Promise<string[]> {
  const { data } = (await (await fetch(`${url}/v1/models`)).json()) as { data: { id: string }[] };
  return data.slice(1).map(({ id }) => id);
}

/** What a restart does to a server's adapters. */
export async function forget(url: string): Promise<void> {
  for (const lora_name of await adaptersOn(url)) {
    await fetch(`${url}/v1/unload_lora_adapter`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ lora_name }),
    });
  }
}
