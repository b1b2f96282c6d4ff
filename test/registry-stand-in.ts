import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

type Answer = [status: number, body: unknown];

/** A registry that can be made to fail. Its ids begin at 2, so that each is a built-in id of another record. */
export async function startStandIn(credentials?: string) {
  const stored: { id: number; subject: string; schema: string }[] = [];
  const state = {
    /** Given to every request in place of the true answer. */
    failure: undefined as Answer | 'silence' | undefined,
    requests: [] as string[],
    add(subject: string, schema: unknown, schemaType?: string): number {
      const entry = { id: stored.length + 2, subject, schema: JSON.stringify(schema), schemaType };
      stored.push(entry);
      return entry.id;
    },
  };

  function answer(route: string, body: string): Answer {
    const [, subject, registers] = /^POST \/subjects\/([^/]+)(\/versions)?$/.exec(route) ?? [];
    const { schema } = JSON.parse(body || '{}') as { schema: string };
    if (route === 'GET /subjects') return [200, stored.map((entry) => entry.subject)];
    if (registers) return [200, { id: state.add(subject!, JSON.parse(schema)) }];
    const found = stored.find(
      (entry) =>
        route === `GET /schemas/ids/${entry.id}` ||
        (entry.subject === subject && entry.schema === schema),
    );
    return found ? [200, found] : [404, { error_code: 40403, message: 'Schema not found' }];
  }

  const server = createServer(async (request, response) => {
    const route = `${request.method} ${request.url}`;
    const body = await text(request);
    state.requests.push(route);
    if (state.failure === 'silence') return;
    const refused = credentials && request.headers.authorization !== `Basic ${btoa(credentials)}`;
    const [status, reply] = refused
      ? [401, { message: 'Unauthorized' }]
      : (state.failure ?? answer(route, body));
    response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(state, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}
