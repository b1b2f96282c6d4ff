// Server-sent events, as OpenAI's clients read them.
import type { FastifyReply } from 'fastify';

/** The first call sends the status, so a failure before it is still an HTTP error. */
export function sendEvents(reply: FastifyReply, events: readonly object[]): void {
  if (!reply.raw.headersSent) {
    reply.hijack().raw.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache',
    });
  }
  // A slow reader is not waited for: at worst its whole answer is buffered, as when not streamed.
  reply.raw.write(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
}

export function endEvents(reply: FastifyReply, failure?: object): void {
  if (failure) sendEvents(reply, [failure]);
  reply.raw.end('data: [DONE]\n\n');
}
