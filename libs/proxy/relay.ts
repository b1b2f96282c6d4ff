import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createParser } from 'eventsource-parser';
import type { Reply } from '../serving/wire.js';
import { refusalOf } from './failure.js';

export const DONE = '[DONE]';

const MAX_EVENT_LENGTH = 64 * 2 ** 20;

export const sse = (data: string): string => `data: ${data}\n\n`;

interface Patience {
  signal: AbortSignal;
  timeoutMs: number;
}

/**
 * Passes on a stream of server-sent events as they come, and reads no faster than the client does.
 * `pass` sees each chunk, may change it, and says whether the client gets it. The closing `[DONE]`
 * is left to the caller: the result says whether it came.
 */
export async function relay(
  source: AsyncIterable<Buffer>,
  client: ServerResponse,
  pass: (chunk: Reply) => boolean,
  patience: Patience,
): Promise<boolean> {
  const state = { output: '', isDone: false };
  const parser = createParser({
    maxBufferSize: MAX_EVENT_LENGTH,
    // Comments keep an idle connection open through load balancers.
    onComment: (comment) => (state.output += `: ${comment}\n\n`),
    onError(error) {
      // Older llama.cpp servers report a failure in a field of their own.
      if (error.field === 'error') throw refusalOf(502, error.value ?? '');
      if (error.type === 'max-buffer-size-exceeded') throw error;
    },
    onEvent({ data }) {
      state.isDone ||= data.trim() === DONE;
      if (state.isDone || data === '') return;
      const chunk = JSON.parse(data) as Reply;
      if (chunk.error) throw refusalOf(502, data);
      if (pass(chunk)) state.output += sse(JSON.stringify(chunk));
    },
  });
  const feed = (text: string): void => {
    try {
      parser.feed(text);
    } finally {
      if (state.output) client.write(state.output);
      state.output = '';
    }
  };

  const decoder = new TextDecoder();
  for await (const bytes of source) {
    feed(decoder.decode(bytes, { stream: true }));
    if (client.writableNeedDrain) await drained(client, patience);
  }
  // The last event may lack its blank line.
  feed('\n\n');
  return state.isDone;
}

/** A client that has vanished without closing would hold its place on the server for good. */
async function drained(client: ServerResponse, { signal, timeoutMs }: Patience): Promise<void> {
  const timer = setTimeout(() => client.destroy(), timeoutMs);
  await once(client, 'drain', { signal }).finally(() => clearTimeout(timer));
}
