import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface ChatRequest {
  path: string | undefined;
  headers: IncomingHttpHeaders;
  body: { model: string; messages: { role: string; content: string }[] };
  /** The follow-up that the judge is asking about. */
  message: string;
}

/** A string is what the model says. */
export type ChatReply =
  string | { status: number; body?: string; headers?: Record<string, string> };

export type ChatServer = Awaited<ReturnType<typeof startChatServer>>;

/** Stands in for a judge's model, on loopback. */
export async function startChatServer(reply: (message: string) => ChatReply | Promise<ChatReply>) {
  const requests: ChatRequest[] = [];
  const server = createServer((request, response) => {
    const answer = async (): Promise<void> => {
      const body = (await json(request)) as ChatRequest['body'];
      const { message } = JSON.parse(body.messages.at(-1)!.content) as { message: string };
      requests.push({ path: request.url, headers: request.headers, body, message });
      const given = await reply(message);
      if (typeof given !== 'string')
        response.writeHead(given.status, given.headers).end(given.body);
      else response.end(JSON.stringify({ choices: [{ message: { content: given } }] }));
    };
    answer().catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    timesAsked: (message: string) => requests.filter((each) => each.message === message).length,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
