import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { HttpException } from '@nestjs/common';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { MAX_BODY_BYTES } from '../../libs/events/body.js';

/** A sender that died without closing its connection keeps its room for this long. */
const SILENCE_MS = 60_000;

/** One request's part of a route's memory. */
export interface Share {
  /** False, with nothing taken, if the route has no more room. */
  take(bytes: number): boolean;
  /** Gives back all that was taken, and takes no more. */
  end(): void;
}

/** Bounds the bodies that a route holds at once. Bytes count as they come, not as they are declared. */
export class BodyBudget {
  constructor(private free: number) {}

  share(): Share {
    let held = 0;
    let hasEnded = false;
    return {
      take: (bytes) => {
        if (hasEnded || bytes > this.free) return false;
        this.free -= bytes;
        held += bytes;
        return true;
      },
      end: () => {
        this.free += held;
        held = 0;
        hasEnded = true;
      },
    };
  }
}

export const tooLarge = (when = ''): HttpException =>
  new HttpException(
    `Request body is too large${when}; a body may hold ${MAX_BODY_BYTES / 2 ** 20} MiB`,
    413,
  );

/** A body with no room is read to its end and dropped, since a client that is cut off sees no 429. */
export async function collect(stream: Readable, share: Share, when = ''): Promise<Buffer> {
  const body = { chunks: [] as Buffer[], bytes: 0, isDropped: false };
  let silence: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    const fail = (error: Error): void => {
      stream.off('data', onData);
      body.chunks = [];
      reject(error);
    };
    const onData = (chunk: Buffer): void => {
      silence?.refresh();
      body.bytes += chunk.length;
      if (body.bytes > MAX_BODY_BYTES) fail(tooLarge(when));
      else if (share.take(chunk.length)) body.chunks.push(chunk);
      else {
        share.end();
        body.chunks = [];
        body.isDropped = true;
      }
    };
    silence = setTimeout(() => fail(new HttpException('the body stopped coming', 408)), SILENCE_MS);
    finished(stream.on('data', onData)).then(resolve, (error: unknown) =>
      fail(new InputError(describeError(error))),
    );
  }).finally(() => clearTimeout(silence));
  if (body.isDropped) throw new HttpException('too many requests are being taken at once', 429);
  // The stream lives as long as its request, and must not keep the pieces too.
  const chunks = body.chunks.splice(0);
  return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
}

export async function inflate(body: Buffer, share: Share): Promise<Buffer> {
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  try {
    return await collect(gunzip.end(body), share, ' once decompressed');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`the body is not valid gzip: ${error.message}`);
  } finally {
    gunzip.destroy();
  }
}
