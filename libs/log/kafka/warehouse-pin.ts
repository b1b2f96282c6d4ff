import { randomUUID } from 'node:crypto';
import { InputError } from '../../errors/errors.js';
import type { Appender } from './appender.js';
import type { TopicPartition } from './cluster.js';
import type { Reader } from './reader.js';

const [FIRST, TAKEOVER] = ['warehouse-first-', 'warehouse-takeover-'];

export interface WarehousePin {
  /** Tells one warehouse from another, in words that fit a message. */
  name: string;
  /** For a rebuild, which fills this warehouse from the start of the log. */
  takeOver: boolean;
}

/**
 * Makes sure that a log is copied into one warehouse. Two would share the group's partitions, and
 * each would hold a part of the rows. The first to ask has it, until another takes over.
 */
export async function pinWarehouse(
  reader: Reader,
  appender: Appender,
  at: TopicPartition,
  { name, takeOver }: WarehousePin,
): Promise<void> {
  let pinned = await readPin(reader, at);
  if (pinned === undefined || (takeOver && pinned !== name)) {
    // Each key is its own, so that compaction keeps it.
    const key = (takeOver ? TAKEOVER : FIRST) + randomUUID();
    await appender.append({ ...at, records: [{ key, value: Buffer.from(name) }] });
    pinned = await readPin(reader, at);
  }
  if (pinned === name) return;
  throw new InputError(
    `this log is copied into ${pinned!}, and this process would copy into ${name}. Share one ` +
      'through warehouse.url. To move to this one, stop the other and run `onpolicy rebuild`.',
  );
}

async function readPin(reader: Reader, at: TopicPartition): Promise<string | undefined> {
  let pinned: string | undefined;
  for (const { key, value } of await reader.readAll(at)) {
    if (String(key).startsWith(TAKEOVER)) pinned = String(value);
    else if (String(key).startsWith(FIRST)) pinned ??= String(value);
  }
  return pinned;
}
