import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Decompress } from 'fzstd';
import { decompressFrame } from 'lz4-napi';
import { uncompress } from 'snappy';

const MAX_INFLATED_BYTES = 256 * 1024 * 1024;

/** Java's client frames snappy so: this magic, two version numbers, then sized blocks. */
const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** By the number in a batch's attributes. */
const CODECS: ((bytes: Buffer) => Buffer | Promise<Buffer>)[] = [
  (bytes) => bytes,
  (bytes) => promisify(gunzip)(bytes, { maxOutputLength: MAX_INFLATED_BYTES }),
  unsnappy,
  (bytes) => decompressFrame(bytes),
  unzstd,
];

export async function decompress(codec: number, bytes: Buffer): Promise<Buffer> {
  const inflate = CODECS[codec];
  if (!inflate) throw new Error(`unknown compression type ${codec}`);
  return inflate(bytes);
}

async function unsnappy(bytes: Buffer): Promise<Buffer> {
  const inflate = (block: Buffer) => uncompress(block, { asBuffer: true }) as Promise<Buffer>;
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return inflate(bytes);
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length;) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(await inflate(bytes.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

function unzstd(bytes: Buffer): Buffer {
  const blocks: Uint8Array[] = [];
  let total = 0;
  new Decompress((block) => {
    total += block.length;
    if (total > MAX_INFLATED_BYTES) throw new Error('it inflates to over 256 MiB');
    blocks.push(block);
  }).push(bytes, true);
  return Buffer.concat(blocks);
}
