import { encodeBatch, type Origin } from './batch-format.js';
import { Encoder } from './kafkajs.js';
import type { Parcel } from './producer.js';
import { produce } from './requests.js';

const ALL_IN_SYNC = -1;
const REPLICATION_TIMEOUT_MS = 10_000;

/** A write of one batch. It is encoded once, however often it is sent. */
export function produceRequest(
  { topic, partition, records }: Parcel,
  origin: Origin,
): ReturnType<typeof produce> {
  const body = new Encoder()
    .writeString(origin.transactionalId ?? null)
    .writeInt16(ALL_IN_SYNC)
    .writeInt32(REPLICATION_TIMEOUT_MS)
    .writeInt32(1) // Topics.
    .writeString(topic)
    .writeInt32(1) // Partitions.
    .writeInt32(partition)
    .writeBytes(encodeBatch(records, origin, Date.now()));
  const { request, response } = produce({ acks: ALL_IN_SYNC });
  return { request: { ...request, encode: () => body }, response };
}
