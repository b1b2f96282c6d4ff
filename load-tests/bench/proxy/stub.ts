// A child process that speaks vLLM's protocol, and answers at once.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '../../../libs/processes/worker.js';
import { makeCases, MODEL, replyOf } from './cases.js';

interface Asked {
  messages: [{ content: string }];
  logprobs?: boolean;
  return_token_ids?: boolean;
}

const bytesOf = (json: object): Buffer => Buffer.from(JSON.stringify(json));

const MODELS = bytesOf({ object: 'list', data: [{ id: MODEL, owned_by: 'vllm' }] });
const REPLIES = makeCases().map((given) => ({
  plain: bytesOf(replyOf(given, false)),
  withTokens: bytesOf(replyOf(given, true)),
}));

function replyTo(body: string): Buffer {
  const { messages, logprobs, return_token_ids } = JSON.parse(body) as Asked;
  const { plain, withTokens } = REPLIES[parseInt(messages[0].content) % REPLIES.length]!;
  return logprobs && return_token_ids ? withTokens : plain;
}

function answer(request: IncomingMessage, response: ServerResponse): void {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const body = request.method === 'GET' ? MODELS : replyTo(Buffer.concat(chunks).toString());
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length });
    response.end(body);
  });
}

const methods = {
  async listen(): Promise<string> {
    const server = createServer({ keepAliveTimeout: 600_000 }, answer);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  },
};
export type StubMethods = typeof methods;

serve(methods);
