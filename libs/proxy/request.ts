import type { IncomingHttpHeaders } from 'node:http';
import { describeError, InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { asId, isObject, MAX_ID_LENGTH } from '../events/conform.js';
import type { EventInput } from '../events/input.js';
import type { Api, Body, Call } from '../serving/wire.js';

/** OpenAI's own limit. */
const MAX_CHOICES = 128;

/** What the client said of itself. */
export interface Caller {
  conversation: string | null;
  episode: string | null;
  user: string | null;
  scope: string | null;
  /** Whether the scope is that of the caller's key. */
  confined?: boolean;
  private: boolean;
  /** The file that is being written. It is never recorded. */
  path?: string;
}

export interface ProxyRequest extends Call {
  policy: string;
  /** How many choices it asks for, of each prompt. */
  n: number;
  caller: Caller;
}

/** Checks only what the proxy itself relies on. The rest is for the model server to refuse. */
export function parseRequest(api: Api, text: string, headers: IncomingHttpHeaders): ProxyRequest {
  const body = parseBody(text);
  const { model: policy, messages, stream } = body;
  const n = body.n ?? 1;
  if (typeof policy !== 'string') throw new InputError('model: is required, and names a policy');
  if (typeof n !== 'number' || !Number.isInteger(n) || n < 1 || n > MAX_CHOICES) {
    throw new InputError(`n: must be an integer from 1 to ${MAX_CHOICES}, got ${quote(n)}`);
  }
  if (stream != null && typeof stream !== 'boolean') {
    throw new InputError(`stream: must be true or false, got ${quote(stream)}`);
  }
  if (api === 'chat/completions') checkMessages(messages);
  const caller = {
    conversation: idHeader(headers, 'conversation'),
    episode: idHeader(headers, 'episode'),
    user: idHeader(headers, 'user') ?? asId(body.user) ?? asId(body.safety_identifier),
    scope: idHeader(headers, 'scope'),
    private: isPrivate(headers),
    path: headers['x-onpolicy-path']?.toString() || undefined,
  };
  return { api, body, policy, n, caller };
}

function parseBody(text: string): Body {
  let json: unknown;
  try {
    json = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw new InputError(`the body is not valid JSON: ${describeError(error)}`);
  }
  if (!isObject(json)) throw new InputError(`the body must be an object, got ${quote(json)}`);
  return json;
}

function checkMessages(messages: unknown): void {
  if (!Array.isArray(messages) || messages.length === 0) {
    throw new InputError('messages: must be a list of at least one message');
  }
  for (const [index, message] of messages.entries()) {
    if (!isObject(message) || typeof message.role !== 'string') {
      throw new InputError(`messages[${index}]: must be an object with a role`);
    }
    const calls = message.tool_calls ?? [];
    if (!Array.isArray(calls) || !calls.every(isObject)) {
      throw new InputError(`messages[${index}].tool_calls: must be a list of objects`);
    }
  }
}

function isPrivate(headers: IncomingHttpHeaders): boolean {
  const value = String(headers['x-onpolicy-private'] ?? 'false');
  if (/^(true|false|1|0)$/i.test(value)) return /^(true|1)$/i.test(value);
  throw new InputError(`x-onpolicy-private: must be true or false, got ${quote(value)}`);
}

/** The fields that every event of a call has. */
export function fieldsOf(caller: Caller): Pick<EventInput, 'user_id' | 'scope' | 'private'> {
  return { user_id: caller.user, scope: caller.scope, private: caller.private };
}

// Node takes a header for Latin-1, but ids are UTF-8, as in events.
const fromHeader = (text: string): string => Buffer.from(text, 'latin1').toString();
export const toHeader = (id: string): string => Buffer.from(id).toString('latin1');

function idHeader(headers: IncomingHttpHeaders, name: string): string | null {
  const value = headers[`x-onpolicy-${name}`];
  if (!value) return null;
  const id = asId(fromHeader(String(value)));
  if (id) return id;
  throw new InputError(`x-onpolicy-${name}: must be at most ${MAX_ID_LENGTH} characters`);
}
