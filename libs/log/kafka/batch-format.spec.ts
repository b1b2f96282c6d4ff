import { createRequire } from 'node:module';
import { describe, expect, it } from '@jest/globals';
import { decodeRecords, encodeBatch, HEADER_BYTES } from './batch-format.js';
import { crc32c } from './crc32c.js';

type Encoded = { buffer: Buffer };
const peer = (path: string): unknown =>
  createRequire(import.meta.url)(`kafkajs/src/protocol/recordBatch/${path}`);
const peerCrc = peer('crc32C') as (bytes: Buffer) => number;
const peerRecord = peer('record/v0') as (fields: object) => Encoded;
const { RecordBatch } = peer('v0') as { RecordBatch: (fields: object) => Promise<Encoded> };

const TIME = 1_767_225_600_000;
/** Their lengths and offset deltas lie on both sides of each size of a varint. */
const records = [0, 1, 57, 58, 63, 64, 8191, 8192, 2 ** 20, ...Array<number>(70).fill(3)].map(
  (length, at) => ({ key: [null, '', 'k', 'é😀\ud800'][at % 4]!, value: Buffer.alloc(length, at) }),
);

function peerBatch(fields: object, ofEach: object = {}): Promise<Encoded> {
  return RecordBatch({
    records: records.map((record, offsetDelta) =>
      peerRecord({ ...record, offsetDelta, ...ofEach }),
    ),
    lastOffsetDelta: records.length - 1,
    firstTimestamp: TIME,
    maxTimestamp: TIME,
    ...fields,
  });
}

describe('a record batch', () => {
  it("has CRC-32C's published check value, and kafkajs's at every length and alignment", () => {
    expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
    const bytes = Buffer.from(Array.from({ length: 90 }, (_, at) => at * 151));
    const tails = Array.from({ length: 91 }, (_, at) => bytes.subarray(at));
    expect(tails.map(crc32c)).toEqual(tails.map(peerCrc));
  });

  it.each([undefined, 'txn'])('is written as kafkajs writes it, under the id %s', async (id) => {
    const origin = { producerId: '9007199254740993', producerEpoch: 7, firstSequence: 2 ** 31 - 1 };
    const { buffer } = await peerBatch({ ...origin, transactional: id !== undefined });
    expect(encodeBatch(records, { ...origin, transactionalId: id }, TIME).equals(buffer)).toBe(
      true,
    );
  });

  it("is read past other producers' headers and times", async () => {
    const ofEach = { headers: { trace: 'abc' }, timestampDelta: -(2 ** 40) };
    const { buffer } = await peerBatch({ firstOffset: 2 ** 40 }, ofEach);
    const read = decodeRecords(buffer, buffer.subarray(HEADER_BYTES));
    const hex = (bytes: Buffer | string | null) =>
      bytes === null ? null : Buffer.from(bytes).toString('hex');
    expect(
      read.map(({ offset, time, key, value }) => [offset, time, hex(key), hex(value)]),
    ).toEqual(records.map(({ key, value }, at) => [2 ** 40 + at, TIME, hex(key), hex(value)]));
  });

  it.each([1, 5, 14, 5000])('is refused when its last %d bytes are missing', async (missing) => {
    const { buffer } = await peerBatch({});
    expect(() => decodeRecords(buffer, buffer.subarray(HEADER_BYTES, -missing))).toThrow(
      'cut short',
    );
  });
});
