import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { describeError, InputError } from '../errors/errors.js';
import { jsonOf } from '../text/json.js';
import { OnpolicyError } from './errors.js';

export const GATEWAY_DEFAULTS = {
  /** Default: `ONPOLICY_URL`, or else `http://127.0.0.1:4400`. */
  url: undefined as string | undefined,
  /** For a gateway that needs one. Default: `ONPOLICY_KEY`. */
  key: undefined as string | undefined,
  /** Sent with every request, such as the credentials of a proxy in front of the gateway. */
  headers: {} as Record<string, string>,
  /** For a private certificate authority, or an outbound proxy. */
  agent: undefined as http.Agent | undefined,
  /** How long an answer may take. */
  requestTimeoutMs: 30_000,
};

export type GatewayOptions = typeof GATEWAY_DEFAULTS;

export interface Call {
  path: string;
  /** Makes it a POST. */
  body?: string;
  /** How long the gateway was asked to hold the request. */
  waitMs?: number;
  signal?: AbortSignal | undefined;
  /** It does not keep the process alive. */
  background?: boolean | undefined;
}

const LONGEST_RETRY_AFTER_MS = 300_000;

/** The SDK's one outside contact. It uses `node:http`, since `fetch` cannot let a process exit. */
export class Gateway {
  private readonly url: string;
  /** The address without its credentials. */
  private readonly name: string;
  private readonly headers: Record<string, string>;

  constructor(private readonly options: GatewayOptions) {
    const url = options.url ?? (process.env.ONPOLICY_URL || 'http://127.0.0.1:4400');
    const parsed = URL.canParse(url) ? new URL(url) : null;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.search || parsed.hash) {
      throw new InputError('url: must be an address such as http://127.0.0.1:4400');
    }
    // An OpenAI client's base URL ends in /v1, and is easily given here too.
    this.url = parsed.href.replace(/(\/v1)?\/*$/, '');
    this.name = parsed.origin;
    const key = (options.key ?? process.env.ONPOLICY_KEY ?? '').trim();
    if (!/^[!-~]*$/.test(key)) throw new InputError('key: must be printable ASCII, with no spaces');
    this.headers = { ...(key && { authorization: `Bearer ${key}` }), ...options.headers };
  }

  /** The answer's JSON, if `isAnswer` knows it. Throws an `OnpolicyError` otherwise. */
  async call<T>(call: Call, isAnswer: (json: Partial<T>) => boolean): Promise<T> {
    const { response, body } = await this.exchange(call);
    const json = parseObject(body);
    if (json && isAnswer(json)) return json as T;
    const status = response.statusCode!;
    const said = (json as { error?: { message?: string } } | null)?.error?.message;
    const cause = said ?? `not a gateway's answer: ${JSON.stringify(body.slice(0, 200))}`;
    throw new OnpolicyError('request_failed', `${this.name} answered ${status}: ${cause}`, {
      status,
      retryAfterMs: parseRetryAfter(response.headers['retry-after']),
    });
  }

  private async exchange(call: Call): Promise<{ response: IncomingMessage; body: string }> {
    const { path, body, waitMs = 0, signal, background } = call;
    const { agent, requestTimeoutMs } = this.options;
    let timer: NodeJS.Timeout | undefined;
    let late: Error | undefined;
    try {
      const request = (this.url.startsWith('https') ? https : http).request(this.url + path, {
        method: body === undefined ? 'GET' : 'POST',
        headers: { ...(body && { 'content-type': 'application/x-ndjson' }), ...this.headers },
        agent,
        signal,
      });
      const limitMs = waitMs + requestTimeoutMs;
      timer = setTimeout(() => {
        request.destroy((late = new Error(`nothing came in ${limitMs / 1000} s`)));
      }, limitMs).unref();
      request.on('socket', (socket) => (background ? socket.unref() : socket.ref()));
      // An error after the answer has begun also ends the body, and is thrown from there.
      request.on('error', () => undefined).end(body);
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      return { response, body: await text(response) };
    } catch (cause) {
      const message = `no answer from ${this.name}: ${describeError(late ?? cause)}`;
      throw new OnpolicyError('request_failed', message, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

function parseObject(body: string): object | null {
  const json = jsonOf(body);
  return typeof json === 'object' ? json : null;
}

/** Seconds, or an HTTP date. */
function parseRetryAfter(header = ''): number | undefined {
  const ms = /^[\d.]+$/.test(header) ? 1000 * Number(header) : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, LONGEST_RETRY_AFTER_MS) : undefined;
}
