import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const ANSWER = {
  data: [{ id: 'coder' }],
  choices: [{ index: 0, message: { role: 'assistant', content: 'hello' }, finish_reason: 'stop' }],
};

/**
 * A model server that notes each request whole. One that `refuses` stands for any careless server:
 * its 401 quotes the request's address and headers, with Basic credentials decoded.
 */
export async function startQuotingServer({ refuses = false } = {}) {
  const heard: string[] = [];
  const server = createServer(async (request, response) => {
    const { authorization = '' } = request.headers;
    const login = authorization.startsWith('Basic ') ? atob(authorization.slice(6)) : '';
    const head = `${login} ${authorization} ${request.url} ${JSON.stringify(request.headers)}`;
    heard.push(`${head} ${await text(request)}`);
    response.writeHead(refuses ? 401 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(refuses ? { message: `refused ${head}` } : ANSWER));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, heard, close: () => server.close().closeAllConnections() };
}
