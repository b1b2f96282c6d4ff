import type { Topic } from '../../records/codec.js';
import type { Entry, Message } from '../log.js';
import { TOPICS } from '../topics.js';
import { sizeOf, type KafkaRecord } from './batch-format.js';
import type { TopicPartition } from './cluster.js';
import { partitionOfKey } from './murmur2.js';
import { topicName } from './names.js';
import type { Parcel } from './producer.js';
import type { KafkaSettings } from './settings.js';
import { MAX_RECORD_BYTES } from './topic-specs.js';

/** What is kept of a record too large for a dead letter. */
const EXCERPT_BYTES = 1024;

export function isOversized(message: Message): boolean {
  const { topic, key, value } = message;
  if (sizeOf(message) <= MAX_RECORD_BYTES || topic === 'dead-letters') return false;
  return Buffer.byteLength(key ?? '') + value.length > MAX_RECORD_BYTES;
}

/** Where messages belong. It goes by the recorded partition count, whatever Kafka has now. */
export class Placement {
  constructor(
    private readonly settings: KafkaSettings,
    private readonly partitions: number,
  ) {}

  countOf(topic: Topic): number {
    return TOPICS[topic].partitioned ? this.partitions : 1;
  }

  partitionsOf(topic: Topic): number[] {
    return Array.from({ length: this.countOf(topic) }, (_, partition) => partition);
  }

  locate(topic: Topic, partition: number): TopicPartition {
    return { topic: topicName(this.settings, topic), partition };
  }

  /** Throws before anything is sent, if a message has no place. */
  toParcels(messages: Message[]): Parcel[] {
    const parcels: Parcel[] = [];
    const byTopic: Partial<Record<Topic, Parcel[]>> = {};
    for (const message of messages) {
      const { topic, key, partition = this.partitionFor(topic, key) } = message;
      const ofTopic = (byTopic[topic] ??= []);
      if (!ofTopic[partition])
        parcels.push((ofTopic[partition] = this.parcelFor(topic, partition)));
      ofTopic[partition].records.push(message);
    }
    return parcels;
  }

  toEntry(topic: Topic, partition: number, record: KafkaRecord): Entry {
    const { offset, time } = record;
    const key = record.key?.toString() ?? null;
    const value = record.value ?? Buffer.alloc(0);
    const entry: Entry = { partition, offset, time, key, value };
    if (isOversized({ topic, key, value })) {
      return {
        ...entry,
        key: key?.slice(0, EXCERPT_BYTES) ?? null,
        value: value.subarray(0, EXCERPT_BYTES),
        fault: `the record is over the limit of ${MAX_RECORD_BYTES} bytes: only its start is kept`,
      };
    }
    const fault = record.fault ?? this.misplacement(topic, partition, record.key);
    return fault === undefined ? entry : { ...entry, fault };
  }

  private parcelFor(topic: Topic, partition: number): Parcel {
    if (partition >= this.countOf(topic))
      throw new Error(`there is no partition ${topic}/${partition}`);
    return { ...this.locate(topic, partition), records: [] };
  }

  private partitionFor(topic: Topic, key: string | null): number {
    return partitionOfKey(Buffer.from(key ?? ''), this.countOf(topic));
  }

  private misplacement(topic: Topic, partition: number, key: Buffer | null): string | undefined {
    const count = this.countOf(topic);
    if (partition >= count) {
      return `partition ${partition} was added after the log was created with ${count}: place keys by murmur2 over ${count} partitions`;
    }
    if (topic !== 'usage' || key === null) return undefined;
    const proper = partitionOfKey(key, count);
    return proper === partition
      ? undefined
      : `the key belongs on partition ${proper}, but came on ${partition}: place keys by murmur2 over ` +
          `${count} partitions. With librdkafka (confluent-kafka), set partitioner=murmur2_random`;
  }
}
