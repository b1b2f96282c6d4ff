import { describeError, InputError } from '../errors/errors.js';
import { encode, topicOf, type AnyRecord, type Topic } from '../records/codec.js';
import type { PackedInference } from '../records/packed-tokens.js';
import type { DeadLetter } from '../records/types.js';
import type { Entry, Message } from './log.js';

/** The partitioned topics share one count, so that a conversation has one number in all. */
export const TOPICS: Record<Topic, { partitioned: boolean; expires: boolean }> = {
  usage: { partitioned: true, expires: true },
  observations: { partitioned: true, expires: true },
  rewards: { partitioned: true, expires: true },
  revisions: { partitioned: true, expires: true },
  placements: { partitioned: true, expires: true },
  progress: { partitioned: true, expires: true },
  checkpoints: { partitioned: false, expires: false },
  'dead-letters': { partitioned: false, expires: true },
};

export const ALL_TOPICS = Object.keys(TOPICS) as Topic[];

/** A record, addressed. A stage passes the `partition` that it read, to keep the order. */
export function toMessage(record: AnyRecord | PackedInference, partition?: number): Message {
  const topic = topicOf(record);
  return {
    topic,
    key: keyOf(record),
    value: encode(record),
    partition: TOPICS[topic].partitioned ? partition : 0,
  };
}

function keyOf(record: AnyRecord | PackedInference): string | null {
  if ('conversation_id' in record) return record.conversation_id;
  if ('policy' in record) return record.policy;
  return record.type === 'progress' ? String(record.partition) : null;
}

export function deadLetter(topic: Topic, entry: Entry, error: unknown): DeadLetter {
  const { partition, offset, key, value, original: bytes = value } = entry;
  return { type: 'dead_letter', topic, partition, offset, key, bytes, cause: describeError(error) };
}

/** What `read` makes of an entry or, where the entry is at fault, its dead letter. */
export function readOrDeadLetter<T>(
  topic: Topic,
  entry: Entry,
  read: (bytes: Buffer) => T,
): T | DeadLetter {
  if (entry.fault !== undefined) return deadLetter(topic, entry, entry.fault);
  try {
    return read(entry.value);
  } catch (error) {
    if (error instanceof InputError) return deadLetter(topic, entry, error);
    throw error;
  }
}
