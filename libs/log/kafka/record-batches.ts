import { describeError } from '../../errors/errors.js';
import {
  AT,
  CODEC,
  CONTROL,
  decodeRecords,
  HEADER_BYTES,
  LENGTH_ENDS,
  TRANSACTIONAL,
  type KafkaRecord,
} from './batch-format.js';
import { decompress } from './codecs.js';

/** A run stops after the batch that reaches either of these. */
const RUN_RECORDS = 10_000;
const RUN_BYTES = 8 * 1024 * 1024;

export interface AbortedTransaction {
  producerId: string;
  firstOffset: number;
}

export interface Run {
  records: KafkaRecord[];
  /** Where to go on. It is past any markers and aborted records, so it moves even with no record. */
  next: number;
}

/** The committed records from `offset` on, out of the batches that a fetch returned. */
export async function committedRecords(
  bytes: Buffer,
  offset: number,
  aborted: AbortedTransaction[],
): Promise<Run> {
  const run: Run = { records: [], next: offset };
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<string>();
  let size = 0;
  for (const batch of wholeBatches(bytes)) {
    const last = Number(batch.readBigInt64BE(0)) + batch.readInt32BE(AT.lastDelta);
    const attributes = batch.readInt16BE(AT.attributes);
    const producer = String(batch.readBigInt64BE(AT.producer));
    while ((upcoming.at(-1)?.firstOffset ?? Infinity) <= last) {
      aborting.add(upcoming.pop()!.producerId);
    }
    if (attributes & CONTROL) {
      aborting.delete(producer);
    } else if (!(attributes & TRANSACTIONAL && aborting.has(producer))) {
      for (const record of await recordsOf(batch, last)) {
        if (record.offset < offset) continue;
        run.records.push(record);
        size += record.value?.length ?? 0;
      }
    }
    run.next = Math.max(run.next, last + 1);
    if (run.records.length >= RUN_RECORDS || size >= RUN_BYTES) break;
  }
  return run;
}

/** The broker cuts its answer at a byte count, so the last batch may be partial. */
function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at + HEADER_BYTES <= bytes.length;) {
    const end = at + LENGTH_ENDS + bytes.readUInt32BE(at + AT.length);
    if (end > bytes.length) return;
    yield bytes.subarray(at, end);
    at = end;
  }
}

async function recordsOf(batch: Buffer, last: number): Promise<KafkaRecord[]> {
  try {
    const codec = batch.readInt16BE(AT.attributes) & CODEC;
    return decodeRecords(batch, await decompress(codec, batch.subarray(HEADER_BYTES)));
  } catch (error) {
    const [first, time] = [batch.readBigInt64BE(0), Number(batch.readBigInt64BE(AT.time))];
    const fault = `the batch of offsets ${first} to ${last} cannot be read: ${describeError(error)}`;
    return [{ offset: last, time, key: null, value: batch, fault }];
  }
}
