// The bytes of Kafka's record batch, version 2. kafkajs's codec allocates several buffers and big
// integers for each record, which cost more than all that a stage does with it.
import { crc32c } from './crc32c.js';

/** Where each field lies in the header. */
export const AT = {
  length: 8,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastDelta: 23,
  firstTime: 27,
  time: 35,
  producer: 43,
  epoch: 51,
  sequence: 53,
  count: 57,
};
export const [LENGTH_ENDS, HEADER_BYTES] = [12, 61];
export const [CODEC, TRANSACTIONAL, CONTROL] = [0x07, 0x10, 0x20];
const MAGIC = 2;
const NULL = -1;

export interface Outgoing {
  key: string | null;
  value: Buffer;
}

export interface KafkaRecord {
  offset: number;
  time: number;
  key: Buffer | null;
  value: Buffer | null;
  /** Set where this stands for a whole batch that could not be read. */
  fault?: string;
}

export interface Origin {
  producerId: string;
  producerEpoch: number;
  transactionalId?: string;
  firstSequence: number;
}

/** The longest that a record's lengths, attributes, deltas and header count can be together. */
const RECORD_OVERHEAD_BYTES = 23;

/** It is never too small. A key is not measured, since no character takes more than three bytes. */
export function sizeOf({ key, value }: Outgoing): number {
  return 3 * (key?.length ?? 0) + value.length + RECORD_OVERHEAD_BYTES;
}

export function encodeBatch(records: Outgoing[], origin: Origin, time: number): Buffer {
  const bytes = Buffer.allocUnsafe(records.reduce((all, one) => all + sizeOf(one), HEADER_BYTES));
  let at = HEADER_BYTES;
  for (let delta = 0; delta < records.length; delta++) {
    at = putRecord(bytes, at, records[delta]!, delta);
  }
  const batch = bytes.subarray(0, at).fill(0, 0, HEADER_BYTES);
  batch.writeInt32BE(at - LENGTH_ENDS, AT.length);
  batch.writeInt8(MAGIC, AT.magic);
  batch.writeInt16BE(origin.transactionalId === undefined ? 0 : TRANSACTIONAL, AT.attributes);
  batch.writeInt32BE(records.length - 1, AT.lastDelta);
  batch.writeBigInt64BE(BigInt(time), AT.firstTime);
  batch.writeBigInt64BE(BigInt(time), AT.time);
  batch.writeBigInt64BE(BigInt(origin.producerId), AT.producer);
  batch.writeInt16BE(origin.producerEpoch, AT.epoch);
  batch.writeInt32BE(origin.firstSequence, AT.sequence);
  batch.writeInt32BE(records.length, AT.count);
  batch.writeUInt32BE(crc32c(batch.subarray(AT.attributes)), AT.crc);
  return batch;
}

function putRecord(bytes: Buffer, at: number, { key, value }: Outgoing, delta: number): number {
  const keyBytes = key === null ? NULL : Buffer.byteLength(key);
  const lengths = varintBytes(delta) + varintBytes(keyBytes) + varintBytes(value.length);
  at = putVarint(bytes, at, 3 + lengths + Math.max(0, keyBytes) + value.length);
  bytes[at++] = 0; // Attributes, which are unused.
  bytes[at++] = 0; // Its time, less the batch's.
  at = putVarint(bytes, putVarint(bytes, at, delta), keyBytes);
  if (key !== null) at += bytes.write(key, at);
  at = putVarint(bytes, at, value.length);
  bytes.set(value, at);
  return putVarint(bytes, at + value.length, 0); // No headers.
}

const zigzag = (value: number): number => (value << 1) ^ (value >> 31);

function varintBytes(value: number): number {
  return Math.ceil((32 - Math.clz32(zigzag(value) | 1)) / 7);
}

function putVarint(bytes: Buffer, at: number, value: number): number {
  let rest = zigzag(value);
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** The records of a batch's inflated body, as views of it. Throws if one is cut short. */
export function decodeRecords(batch: Buffer, body: Buffer): KafkaRecord[] {
  const first = Number(batch.readBigInt64BE(0));
  const time = Number(batch.readBigInt64BE(AT.time));
  const cursor = new Cursor(body);
  const records: KafkaRecord[] = [];
  for (let left = batch.readInt32BE(AT.count); left > 0; left--) {
    const length = cursor.varint();
    const end = cursor.at + length;
    cursor.at++; // Attributes.
    cursor.varint(); // The producer's time.
    const offset = first + cursor.varint();
    records.push({ offset, time, key: cursor.sized(), value: cursor.sized() });
    if (cursor.at > end || end > body.length) throw new Error('a record is cut short');
    cursor.at = end;
  }
  return records;
}

class Cursor {
  at = 0;

  constructor(private readonly bytes: Buffer) {}

  /** One of over 32 bits is passed whole, but its value is wrong. */
  varint(): number {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      byte = this.bytes[this.at++] ?? 0;
      value |= (byte & 0x7f) << shift;
    }
    return (value >>> 1) ^ -(value & 1);
  }

  sized(): Buffer | null {
    const length = this.varint();
    return length < 0 ? null : this.bytes.subarray(this.at, (this.at += length));
  }
}
