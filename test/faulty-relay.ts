import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Relayed {
  url: string;
  body: string;
  headers: Record<string, unknown>;
  at: number;
}

/**
 * `hang`: no answer. `cut`: the gateway acts, but its answer breaks off halfway. A status is
 * answered in the gateway's place.
 */
export type Fault =
  'hang' | 'cut' | { status: number; headers?: Record<string, string>; body?: string };

/** Stands between a client and a gateway, as a load balancer does, and fails when told to. */
export async function startRelay(gateway: string) {
  const relay = {
    url: '',
    requests: [] as Relayed[],
    /** One for each of the next requests. */
    faults: [] as (Fault | undefined)[],
    /** Decides for the requests after those. */
    rule: (() => undefined) as (request: Relayed) => Fault | undefined,
    disconnect: () => server.closeAllConnections(),
    stop: () => server.close().closeAllConnections(),
  };

  async function answer(request: Relayed, response: ServerResponse): Promise<void> {
    relay.requests.push(request);
    const fault = relay.faults.shift() ?? relay.rule(request);
    if (fault === 'hang') return;
    if (typeof fault === 'object') {
      response.writeHead(fault.status, fault.headers).end(fault.body);
      return;
    }
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const post = request.body ? { method: 'POST', body: request.body } : {};
    const reply = await fetch(gateway + request.url, { ...post, signal: gone.signal });
    const body = await reply.text();
    response.writeHead(reply.status);
    if (fault === 'cut') response.write(body.slice(0, body.length / 2), () => response.destroy());
    else response.end(body);
  }

  const server = createServer((request, response) => {
    const { url = '', headers } = request;
    text(request)
      .then((body) => answer({ url, body, headers, at: performance.now() }, response))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  relay.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return relay;
}

export type Relay = Awaited<ReturnType<typeof startRelay>>;
