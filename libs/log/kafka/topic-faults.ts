import type { TopicSpec } from './topic-specs.js';

/** What to say of a topic that keeps its producers' times. */
export function timestampFault(name: string, config: Record<string, string>): string | undefined {
  const type = config['message.timestamp.type'];
  if (type === 'LogAppendTime') return undefined;
  return (
    `topic ${name} has message.timestamp.type=${String(type)}, which would let clients' clocks ` +
    'close episodes. Set it to LogAppendTime with kafka-configs.sh.'
  );
}

/** What to say of a topic whose partition count is not the log's. */
export function countFault({ name, partitions }: TopicSpec, actual: number): string | undefined {
  if (actual === partitions) return undefined;
  const remedy =
    actual > partitions
      ? `Keys are still placed over ${partitions}, and records in the added partitions become dead letters.`
      : `Create it again with ${partitions}.`;
  return `topic ${name} has ${actual} partitions, but the log was created with ${partitions}. ${remedy}`;
}

/** The same before a count is recorded, when the topics can still be made to agree. */
export function firstCountFault(
  { name, partitions }: TopicSpec,
  actual: number,
): string | undefined {
  if (actual === partitions) return undefined;
  return (
    `topic ${name} has ${actual} partitions, but should have ${partitions}. ` +
    'Create it again, or set log.partitions to the count that the partitioned topics share.'
  );
}
