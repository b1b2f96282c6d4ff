import { Pool, type Dispatcher } from 'undici';
import type { ModelSettings } from './settings.js';

const LOOKUP_MS = 10_000;
const MIN_KEY_LENGTH = 8;

/** The server answered, but not with a 200. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    path: string,
    body: string,
  ) {
    super(`${path} answered ${status} ${body.slice(0, 300)}`);
  }
}

/** A 500 does not say whether the request is at fault, or the server. */
export function isInternal(error: unknown): boolean {
  if (error instanceof Refusal) return error.status === 500;
  return error instanceof Error && isInternal(error.cause);
}

/** The kept-alive connections to a model server, whose address may end in `/v1` or not. */
export class Endpoint {
  readonly timeoutMs: number;
  private readonly key: string | undefined;
  private readonly pool: Pool;
  private readonly root: string;
  private readonly headers: Record<string, string>;

  constructor(url: string, { api_key, timeout }: Pick<ModelSettings, 'api_key' | 'timeout'>) {
    const { origin, pathname } = new URL(url);
    this.timeoutMs = timeout;
    this.key = api_key;
    this.pool = new Pool(origin, { headersTimeout: timeout, bodyTimeout: timeout });
    this.root = pathname.replace(/(\/v1)?\/*$/, '');
    this.headers = {
      'content-type': 'application/json',
      ...(api_key && { authorization: `Bearer ${api_key}` }),
    };
  }

  /** A POST, or with no body a GET. */
  send(path: string, json?: object, signal?: AbortSignal): Promise<Dispatcher.ResponseData> {
    return this.pool.request({
      path: this.root + path,
      method: json ? 'POST' : 'GET',
      headers: this.headers,
      body: json && JSON.stringify(json),
      signal,
    });
  }

  /** Throws a `Refusal` for any status but 200. */
  async whole(
    path: string,
    json?: object,
    signal?: AbortSignal,
  ): Promise<{ text: string; headers: Dispatcher.ResponseData['headers'] }> {
    const { statusCode, headers, body } = await this.send(path, json, signal);
    const text = await body.text();
    if (statusCode !== 200) throw new Refusal(statusCode, path, this.withoutKey(text));
    return { text, headers };
  }

  async text(path: string, json?: object, signal?: AbortSignal): Promise<string> {
    return (await this.whole(path, json, signal)).text;
  }

  /** Some servers quote the key that they refuse. A very short one is a placeholder, and no secret. */
  withoutKey(text: string): string {
    return this.key && this.key.length >= MIN_KEY_LENGTH ? text.replaceAll(this.key, '***') : text;
  }

  async json<T>(path: string, json?: object, signal = AbortSignal.timeout(LOOKUP_MS)): Promise<T> {
    return JSON.parse(await this.text(path, json, signal)) as T;
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
