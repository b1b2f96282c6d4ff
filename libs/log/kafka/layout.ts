import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Outgoing } from './batch-format.js';
import type { TopicPartition } from './cluster.js';
import type { Reader } from './reader.js';

const KEY_PREFIX = 'layout-';

const layoutRecord = z.object({
  partitions: z.int().positive(),
  schema_ids: z.record(z.string(), z.int()),
});

/** What must never change in the life of a log. */
export type Layout = z.output<typeof layoutRecord>;

/** Its key is its own, so that compaction keeps it. */
export function toLayoutRecord(layout: Layout): Outgoing {
  return { key: KEY_PREFIX + randomUUID(), value: Buffer.from(JSON.stringify(layout)) };
}

/** The first record to state a thing settles it, so processes that start together agree. */
export async function readLayout(reader: Reader, at: TopicPartition): Promise<Layout | undefined> {
  let layout: Layout | undefined;
  for (const { key, value } of await reader.readAll(at)) {
    const stated = key?.toString().startsWith(KEY_PREFIX) ? parse(value) : undefined;
    if (!stated) continue;
    layout ??= stated;
    // A process that lost the race with another registry's ids has no say on any name.
    if (schemaConflict(layout, stated.schema_ids) !== undefined) continue;
    layout.schema_ids = { ...stated.schema_ids, ...layout.schema_ids };
  }
  return layout;
}

export function schemaConflict(layout: Layout, ids: Record<string, number>): string | undefined {
  const recorded = layout.schema_ids;
  const name = Object.keys(ids).find((known) => (recorded[known] ?? ids[known]) !== ids[known]);
  if (name === undefined) return undefined;
  return (
    `schema ${name} has id ${ids[name]!} here, but the log was written with id ${recorded[name]!}. ` +
    "A log's schema ids belong to one registry: use that one, or a new log.kafka.topic_prefix."
  );
}

export function partitionConflict(layout: Layout, partitions?: number): string | undefined {
  if (partitions === undefined || partitions === layout.partitions) return undefined;
  return (
    `log.partitions is ${partitions}, but the log in Kafka has ${layout.partitions}. A change ` +
    'would split conversations: restore the setting, or use a new log.kafka.topic_prefix.'
  );
}

function parse(value: Buffer | null): Layout | undefined {
  try {
    return layoutRecord.parse(JSON.parse(String(value)));
  } catch {
    return undefined;
  }
}
