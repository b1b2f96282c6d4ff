import { createReadStream } from 'node:fs';
import { open, readFile, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import { parseJson } from './files.js';
import { mapValues, sizeOf, type Tensor, type Tensors } from './tensor.js';

const LENGTH_BYTES = 8;
/** The format's own limit. Text, such as a Git LFS pointer, reads as a far greater length. */
const MAX_HEADER_BYTES = 100_000_000;
const BYTES_PER_VALUE = { F32: 4, F16: 2, BF16: 2 };

export type Dtype = keyof typeof BYTES_PER_VALUE;

/** Where a tensor's bytes are, so that an executor can map them without a copy. */
export interface StoredTensor {
  readonly path: string;
  readonly offset: number;
  readonly byteLength: number;
  readonly dtype: Dtype;
  readonly shape: readonly number[];
}

const count = z.int().nonnegative();
const headerSchema = z.object({ __metadata__: z.unknown().optional() }).catchall(
  z.object({
    dtype: z.enum(['F32', 'F16', 'BF16'], 'only F32, F16 and BF16 tensors are supported'),
    shape: z.array(count),
    data_offsets: z.tuple([count, count]),
  }),
);

/** Reads the header alone, and checks that the file holds all that the header promises. */
export async function indexSafetensors(path: string): Promise<Record<string, StoredTensor>> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const prefix = await file.read({ buffer: Buffer.alloc(LENGTH_BYTES), position: 0 });
    const headerBytes = Number(prefix.buffer.readBigUInt64LE());
    const start = LENGTH_BYTES + headerBytes;
    if (headerBytes > MAX_HEADER_BYTES || start > size) {
      throw new InputError(`${path} is not a safetensors file; is it a Git LFS pointer?`);
    }
    const header = await file.read({ buffer: Buffer.alloc(headerBytes), position: LENGTH_BYTES });
    const { __metadata__, ...entries } = parseJson(path, header.buffer.toString(), headerSchema);

    return mapValues(entries, ({ dtype, shape, data_offsets: [begin, end] }, name) => {
      const byteLength = sizeOf(shape) * BYTES_PER_VALUE[dtype];
      if (end - begin !== byteLength || start + end > size) {
        throw new InputError(`${path} is cut short or damaged at ${name}`);
      }
      return { path, offset: start + begin, byteLength, dtype, shape };
    });
  } finally {
    await file.close();
  }
}

/** Reads a whole file into memory, as 32-bit floats. */
export async function readSafetensors(path: string): Promise<Tensors> {
  const index = await indexSafetensors(path);
  const file = await readFile(path);
  return mapValues(index, ({ offset, byteLength, dtype, shape }) => {
    // The copy is aligned, which the file's bytes need not be.
    const { buffer } = new Uint8Array(file.subarray(offset, offset + byteLength));
    return { data: widen(buffer, dtype), shape };
  });
}

/** Reads one tensor of a file that may be too large to read whole, as 32-bit floats. */
export async function readTensor(stored: StoredTensor): Promise<Tensor> {
  const { path, offset, byteLength, dtype, shape } = stored;
  const bytes = new Uint8Array(byteLength);
  let filled = 0;
  const range = { start: offset, end: offset + byteLength - 1, highWaterMark: 2 ** 24 };
  for await (const chunk of createReadStream(path, range) as AsyncIterable<Buffer>) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return { data: widen(bytes.buffer, dtype), shape };
}

export async function writeSafetensors(path: string, tensors: Tensors): Promise<void> {
  let end = 0;
  const entries = mapValues(tensors, ({ data, shape }) => {
    const begin = end;
    end += data.byteLength;
    return { dtype: 'F32', shape, data_offsets: [begin, end] };
  });
  const json = Buffer.from(JSON.stringify({ __metadata__: { format: 'pt' }, ...entries }));

  // Spaces pad the header so that the values start on an 8-byte boundary.
  const header = Buffer.alloc(LENGTH_BYTES + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - LENGTH_BYTES));
  json.copy(header, LENGTH_BYTES);

  const values = Object.values(tensors).map(
    ({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
  );
  await writeFile(path, Buffer.concat([header, ...values]), { flush: true });
}

function widen(buffer: ArrayBuffer, dtype: Dtype): Float32Array {
  switch (dtype) {
    case 'F32':
      return new Float32Array(buffer);
    case 'F16':
      return Float32Array.from(new Uint16Array(buffer), halfToNumber);
    case 'BF16':
      return new Float32Array(
        new Uint32Array(new Uint16Array(buffer)).map((top) => top << 16).buffer,
      );
  }
}

function halfToNumber(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 0x400;
  if (exponent === 0) return sign * fraction * 2 ** -14;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (1 + fraction) * 2 ** (exponent - 15);
}
