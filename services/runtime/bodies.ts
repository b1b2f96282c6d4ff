import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { HttpException } from '@nestjs/common';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { requireHeap } from '../../libs/limits/heap.js';
import { checkJson } from '../../libs/limits/json.js';
import { inBytes, LIMITS, Overloaded, PastLimit } from '../../libs/limits/limits.js';
import { decodeBody } from '../../libs/limits/text.js';

/** A sender that died without closing its connection keeps its room for this long. */
const SILENCE_MS = 60_000;

/** The rest of a body that is too large is read for this long, or until it pauses. */
const DISCARD = { longestMs: 5000, pauseMs: 250 };

/** How a route takes its body. By default it is JSON, and the controller gets its text. */
export interface BodyForm {
  /** The controller gets a `Buffer`, and decodes and measures it itself. */
  undecodedBody?: boolean;
  /** It is not JSON, so brackets in it count for nothing. */
  plainText?: boolean;
  /** Its limit, both as it is sent and once decompressed. */
  bodyBytes?: number;
}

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

export const tooLarge = (limit: number, when = ''): PastLimit =>
  new PastLimit(`Request body is too large${when}; a body may hold ${inBytes(limit)}`);

export async function readBody(
  stream: Readable,
  headers: IncomingHttpHeaders,
  share: Share,
  { undecodedBody, plainText, bodyBytes = LIMITS.bodyBytes }: BodyForm,
): Promise<Buffer | string> {
  let body: Buffer;
  try {
    if (Number(headers['content-length']) > bodyBytes) throw tooLarge(bodyBytes);
    body = await collect(stream, share, bodyBytes);
  } catch (error) {
    share.end();
    if (error instanceof PastLimit) await discard(stream);
    throw error;
  }
  // Neither text nor protobuf begins with gzip's mark, so a .gz file can be posted as it is.
  const isGzip =
    /gzip/i.test(headers['content-encoding'] ?? '') || (body[0] === 0x1f && body[1] === 0x8b);
  const bytes = isGzip && body.length > 0 ? await inflate(body, share, bodyBytes) : body;
  // A character takes two bytes, unless all of them are Latin-1.
  requireHeap(2 * bytes.length);
  if (undecodedBody) return bytes;
  const text = decodeBody(bytes);
  if (!plainText) checkJson(text);
  return text;
}

/** A client that is cut off while it sends is shown a reset connection, and not the refusal. */
async function discard(stream: Readable): Promise<void> {
  const deadline = performance.now() + DISCARD.longestMs;
  const ended = finished(stream).catch(() => undefined);
  const sender = { isActive: true };
  stream.on('data', () => (sender.isActive = true));
  while (sender.isActive && stream.readable && performance.now() < deadline) {
    sender.isActive = false;
    await Promise.race([ended, sleep(DISCARD.pauseMs)]);
    // After a long turn of the event loop, timers come before the data that has waited.
    await nextTurn();
  }
}

/** A body with no room is read to its end and dropped, since a client that is cut off sees no 429. */
export async function collect(
  stream: Readable,
  share: Share,
  limit = LIMITS.bodyBytes,
  when = '',
): Promise<Buffer> {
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
      if (body.bytes > limit) fail(tooLarge(limit, when));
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
  if (body.isDropped) throw new Overloaded('too many requests are being taken at once');
  // The stream lives as long as its request, and must not keep the pieces too.
  const chunks = body.chunks.splice(0);
  return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
}

async function inflate(body: Buffer, share: Share, limit: number): Promise<Buffer> {
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  try {
    return await collect(gunzip.end(body), share, limit, ' once decompressed');
  } catch (error) {
    if (!(error instanceof InputError) || error instanceof PastLimit) throw error;
    throw new InputError(`the body is not valid gzip: ${error.message}`);
  } finally {
    gunzip.destroy();
  }
}
