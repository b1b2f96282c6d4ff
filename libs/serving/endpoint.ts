import { Pool, type Dispatcher } from 'undici';
import { errorCode } from '../errors/errors.js';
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

const SILENCES: Partial<Record<string, string>> = {
  UND_ERR_HEADERS_TIMEOUT: 'it did not begin to answer within model.timeout',
  UND_ERR_BODY_TIMEOUT: 'it fell silent in mid-answer for longer than model.timeout',
};

/** What a server that hangs did, if that is why a call failed. */
export const silenceOf = (error: unknown): string | undefined => SILENCES[errorCode(error) ?? ''];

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
    const began = performance.now();
    const explain = (error: unknown): never => {
      const isLate = (error as { name?: string } | null)?.name === 'TimeoutError';
      if (!isLate && !silenceOf(error)) throw error;
      const seconds = Math.round((performance.now() - began) / 1000);
      throw new Error(`${path} gave no whole answer in ${seconds} s`);
    };
    const { statusCode, headers, body } = await this.send(path, json, signal).catch(explain);
    const text = await body.text().catch(explain);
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
