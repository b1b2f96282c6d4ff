import { HUB_URL } from '@huggingface/hub';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';

const SILENCE_MS = 60_000;

export function isOffline(): boolean {
  return /^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? '');
}

export class HubRefusal extends Error {
  constructor(
    readonly status: number,
    /** The hub's own name for the fault, such as `GatedRepo`. */
    readonly reason: string | null,
  ) {
    super(`the hub answered ${status}`);
  }
}

/** The hub at `HF_ENDPOINT`, asked with `HF_TOKEN`, through the proxy that the environment names. */
export class HubConnection {
  readonly url = process.env.HF_ENDPOINT?.replace(/\/+$/, '') || HUB_URL;
  private readonly dispatcher = new EnvHttpProxyAgent({
    headersTimeout: SILENCE_MS,
    bodyTimeout: SILENCE_MS,
  });

  /** Throws a `HubRefusal` for any answer but a success. */
  async get(url: string, headers: Record<string, string> = {}): Promise<Response> {
    const token = process.env.HF_TOKEN?.trim();
    const isHub = new URL(url).origin === new URL(this.url).origin;
    const response = await fetch(url, {
      dispatcher: this.dispatcher,
      headers: { ...headers, ...(token && isHub && { authorization: `Bearer ${token}` }) },
    });
    if (response.ok) return response;
    await response.body?.cancel();
    throw new HubRefusal(response.status, response.headers.get('x-error-code'));
  }

  /** A file's bytes, from `offset` on. */
  async *read(id: string, commit: string, path: string, offset = 0): AsyncGenerator<Uint8Array> {
    const url = `${this.url}/${id}/resolve/${commit}/${path}`;
    const response = await this.get(url, offset > 0 ? { range: `bytes=${offset}-` } : {});
    // A mirror may ignore the range.
    let skip = response.status === 206 ? 0 : offset;
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      if (skip < chunk.length) yield chunk.subarray(skip);
      skip = Math.max(0, skip - chunk.length);
    }
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}
