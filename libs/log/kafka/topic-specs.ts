import type { Topic } from '../../records/codec.js';
import { ALL_TOPICS, TOPICS } from '../topics.js';
import { topicName } from './names.js';
import type { KafkaSettings } from './settings.js';

export const DEFAULT_PARTITIONS = 6;
export const DEFAULT_REPLICAS = 3;

/** The largest event, with room for what its observation and its reward add to it. */
export const MAX_RECORD_BYTES = 18 * 1024 * 1024;

/** The largest record still fits when it is wrapped in a dead letter. */
const MAX_MESSAGE_BYTES = 20 * 1024 * 1024;

export interface TopicOptions {
  settings: KafkaSettings;
  /** Fixed by the first open. Left out, it is what the log has, or else 6. */
  partitions?: number;
  retentionMs: number;
}

/** What a topic should be like. Creation, the printed commands and the checks all read this. */
export interface TopicSpec {
  topic: Topic | 'layout';
  name: string;
  partitions: number;
  config: Record<string, string>;
}

export function topicSpecs(options: TopicOptions): TopicSpec[] {
  const { settings, partitions = DEFAULT_PARTITIONS, retentionMs } = options;
  const specs = ALL_TOPICS.map((topic) => ({
    topic,
    name: topicName(settings, topic),
    partitions: TOPICS[topic].partitioned ? partitions : 1,
    config: {
      'message.timestamp.type': 'LogAppendTime',
      'cleanup.policy': 'delete',
      'retention.ms': String(TOPICS[topic].expires ? retentionMs : -1),
      'retention.bytes': '-1',
      'max.message.bytes': String(MAX_MESSAGE_BYTES),
    },
  }));
  return [layoutSpec(settings), ...specs];
}

export function layoutSpec(settings: KafkaSettings): TopicSpec {
  const config = { 'message.timestamp.type': 'LogAppendTime', 'cleanup.policy': 'compact' };
  return { topic: 'layout', name: topicName(settings, 'layout'), partitions: 1, config };
}

/** With three replicas an acknowledged write is on two, and one broker can still be down. */
export function configFor({ config }: TopicSpec, replicas: number): [string, string][] {
  const inSync = replicas >= DEFAULT_REPLICAS ? '2' : '1';
  return Object.entries({ ...config, 'min.insync.replicas': inSync });
}
