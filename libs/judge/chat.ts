import { z } from 'zod';
import { formatDuration } from '../config/duration.js';
import { describeError } from '../errors/errors.js';
import type { ChatMessage } from './prompt.js';
import type { JudgeSettings } from './settings.js';

const LONGEST_BODY_BYTES = 1024 * 1024;

const completion = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })).min(1),
});

const HINTS: Partial<Record<number, string>> = {
  400: 'does the model take judge.temperature and judge.max_tokens?',
  401: 'check judge.api_key',
  403: 'check judge.api_key',
  404: 'check judge.url and judge.model',
};

/** Its message never quotes the server, whose errors may repeat the key or the user's words. */
export class ChatFailure extends Error {
  constructor(
    message: string,
    readonly status: number | null = null,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

/** Takes a server's root, its base such as `/v1`, or the whole address. A query is kept. */
export function chatUrl(given: string): URL {
  const url = new URL(given);
  const base = url.pathname.replace(/(\/chat\/completions)?\/*$/, '');
  url.pathname = `${base || '/v1'}/chat/completions`;
  return url;
}

/** The text of the model's answer. Throws a `ChatFailure`. */
export async function chat(
  settings: Omit<JudgeSettings, 'name' | 'give_up_after'>,
  messages: ChatMessage[],
  stop: AbortSignal,
): Promise<string> {
  const { model, temperature, max_tokens, api_key, timeout } = settings;
  // Not `AbortSignal.any`, which on Node 20 leaves something on `stop` for every request.
  const request = new AbortController();
  const abort = (): void => request.abort();
  const timer = setTimeout(abort, timeout);
  stop.addEventListener('abort', abort);
  try {
    const response = await fetch(chatUrl(settings.url), {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(api_key && { authorization: `Bearer ${api_key}` }),
      },
      body: JSON.stringify({ model, messages, temperature, max_tokens }),
      // The user's words go to the configured address and no other.
      redirect: 'manual',
      signal: request.signal,
    });
    if (!response.ok) throw refusal(response);
    return contentOf(await readBody(response));
  } catch (error) {
    if (error instanceof ChatFailure) throw error;
    throw new ChatFailure(
      request.signal.aborted
        ? `did not answer in ${formatDuration(timeout)}`
        : `cannot be reached: ${describeError(error)}`,
    );
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', abort);
    // Frees the connection of a body that was left unread.
    abort();
  }
}

function refusal({ status, headers }: Response): ChatFailure {
  const hint = HINTS[status];
  const after = headers.get('retry-after') ?? '';
  const waitMs = Number(after) * 1000 || Date.parse(after) - Date.now() || 0;
  return new ChatFailure(`answered ${status}${hint ? `; ${hint}` : ''}`, status, waitMs);
}

async function readBody({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > LONGEST_BODY_BYTES) throw new ChatFailure('answered with more than 1 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function contentOf(body: string): string {
  try {
    return completion.parse(JSON.parse(body)).choices[0]!.message.content ?? '';
  } catch {
    throw new ChatFailure('did not answer with a chat completion; check judge.url');
  }
}
