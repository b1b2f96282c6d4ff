import { createReadStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Decompress } from 'fzstd';
import { describeError } from '../../errors/errors.js';
import { decodeStream } from '../../text/decode.js';

/** A file's text in pieces, with `\n` for every line end. A fault is its last piece. */
export type Text = AsyncIterable<string | { fault: string }>;

/** Takes compressed bytes, and null at their end. What it could restore comes out even if it throws. */
type Inflate = (chunk: Buffer | null) => Promise<void> | void;

/** Streams a file, plain or compressed with gzip or zstd. `onBytes` counts bytes on the disk. */
export async function* readText(file: string, onBytes?: (count: number) => void): Text {
  const faults: string[] = [];
  let heldReturn = '';
  for await (const piece of decodeStream(readBytes(file, faults, onBytes))) {
    const text = heldReturn + piece;
    heldReturn = text.endsWith('\r') ? '\r' : '';
    yield (heldReturn ? text.slice(0, -1) : text).replace(/\r\n?/g, '\n');
  }
  if (faults[0]) yield { fault: faults[0] };
}

async function* readBytes(
  file: string,
  faults: string[],
  onBytes?: (count: number) => void,
): AsyncGenerator<Uint8Array> {
  const pieces: Uint8Array[] = [];
  let inflate: Inflate | null | undefined;
  try {
    for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
      onBytes?.(chunk.length);
      if (inflate === undefined) inflate = inflaterFor(chunk, (piece) => pieces.push(piece));
      if (inflate) await inflate(chunk);
      else pieces.push(chunk);
      yield* pieces.splice(0);
    }
    await inflate?.(null);
  } catch (error) {
    const what = inflate ? 'the compressed data is cut off or damaged' : 'cannot be read';
    faults.push(`${what} (${describeError(error)})`);
  }
  yield* pieces;
}

function inflaterFor(start: Buffer, emit: (piece: Uint8Array) => void): Inflate | null {
  const magic = start.toString('hex', 0, 4);
  if (magic === '28b52ffd') {
    const zstd = new Decompress((piece) => emit(Buffer.from(piece)));
    return (chunk) => {
      zstd.push(chunk ?? new Uint8Array(), chunk === null);
    };
  }
  if (!magic.startsWith('1f8b')) return null;
  // Not piped: a stream that fails discards what it had restored but not yet handed on.
  const gzip = createGunzip().on('data', emit);
  const ended = finished(gzip);
  let fail: (error: unknown) => void = () => undefined;
  ended.catch((error: unknown) => fail(error));
  return (chunk) => {
    if (chunk === null) gzip.end();
    if (chunk === null || gzip.destroyed) return ended;
    return new Promise((resolve, reject) => {
      fail = reject;
      gzip.write(chunk, () => resolve());
    });
  };
}
