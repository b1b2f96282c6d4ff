import type { Topic } from '../../records/codec.js';
import type { Consumer } from '../log.js';
import type { KafkaSettings } from './settings.js';

export function topicName({ topic_prefix }: KafkaSettings, topic: Topic | 'layout'): string {
  return topic_prefix + topic;
}

/** A group has one topic, so that the warehouse's readers do not rebalance one another. */
export function groupName({ group_prefix }: KafkaSettings, { group, topic }: Consumer): string {
  return `${group_prefix}${group}.${topic}`;
}
