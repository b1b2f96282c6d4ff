import type { TopicPartition } from './cluster.js';
import { createErrorFromCode, Decoder } from './kafkajs.js';
import type { AbortedTransaction } from './record-batches.js';
import { fetch, type Request } from './requests.js';

const READ_COMMITTED = 1;

/** The broker sends a larger batch all the same, if it is the first. */
const FETCH_BYTES = 2 * 1024 * 1024;

export interface Fetched {
  clientSideThrottleTime: number;
  errorCode: number;
  highWatermark: number;
  /** Where the oldest open transaction begins, or else the high watermark. */
  lastStable: number;
  aborted: AbortedTransaction[];
  batches: Buffer;
}

/** A fetch of one partition that leaves its batches as bytes, since kafkajs fails on some. */
export function fetchRequest(
  { topic, partition }: TopicPartition,
  fetchOffset: number,
  holdMs: number,
): Request<Fetched> {
  const { request } = fetch({
    replicaId: -1,
    isolationLevel: READ_COMMITTED,
    maxWaitTime: holdMs,
    minBytes: 1,
    maxBytes: FETCH_BYTES,
    topics: [{ topic, partitions: [{ partition, fetchOffset, maxBytes: FETCH_BYTES }] }],
  });
  return { request, response: { decode, parse }, holdMs };
}

function decode(bytes: Buffer): Fetched {
  const decoder = new Decoder(bytes);
  const clientSideThrottleTime = decoder.readInt32();
  const errorCode = decoder.readInt16();
  decoder.readInt32(); // The fetch session.
  const [partition] = decoder
    .readArray(() => {
      decoder.readString(); // The topic.
      return decoder.readArray(() => decodePartition(decoder));
    })
    .flat();
  // A broker that throttles a client answers with no partition. That says nothing of the end.
  const unknown = { highWatermark: Infinity, lastStable: Infinity };
  const nothing = { errorCode, ...unknown, aborted: [], batches: Buffer.alloc(0) };
  return { clientSideThrottleTime, ...(partition ?? nothing) };
}

function decodePartition(decoder: Decoder): Omit<Fetched, 'clientSideThrottleTime'> {
  decoder.readInt32(); // The partition.
  const errorCode = decoder.readInt16();
  const highWatermark = Number(decoder.readInt64().toString());
  const lastStable = Number(decoder.readInt64().toString());
  decoder.readInt64(); // The log's start.
  const aborted = decoder.readArray(() => ({
    producerId: decoder.readInt64().toString(),
    firstOffset: Number(decoder.readInt64().toString()),
  }));
  decoder.readInt32(); // The preferred replica.
  const batches = decoder.readBytes() ?? Buffer.alloc(0);
  return { errorCode, highWatermark, lastStable, aborted, batches };
}

function parse(fetched: Fetched): Fetched {
  if (fetched.errorCode !== 0) throw createErrorFromCode(fetched.errorCode);
  return fetched;
}
