// What a forgetting does to each table. A test holds these lists against the tables that there are.
import type { Deleter } from '../warehouse/deleting.js';
import { literal } from '../warehouse/literal.js';
import { unsettle } from '../warehouse/unsettling.js';
import { eraseExamples } from './examples.js';
import { hashSql } from './hashes.js';
import { findMemories, MEMORIES, ORIGIN, type MemoryTable } from './memories.js';
import type { Tombstones } from './tombstones.js';

export const BY_CONVERSATION = [
  'raw_inferences',
  'raw_signals',
  'raw_hints',
  'raw_placements',
  'raw_observations',
  'raw_rewards_by_arrival',
  'raw_rewards',
];

/** Deletes all that these subjects' tombstones name. It is safe to interrupt, and to repeat. */
export async function eraseRows(
  deleter: Deleter,
  tombstones: Tombstones,
  subjects: string[],
): Promise<void> {
  const isForgotten = (column: string): string => `${hashSql('conversation', column)} IN (
    SELECT arrayJoin(arrayPushBack(hashes, subject)) FROM raw_tombstones
    WHERE subject IN (${subjects.map(literal).join()}))`;
  const forgotten = isForgotten('conversation_id');

  // These come first, since only the observations tell which they are.
  await deleter.deleteFound(
    'raw_event_keys',
    'event',
    `event IN (
       SELECT reinterpretAsUInt128(sipHash128(conversation_id, id)) FROM raw_observations WHERE ${forgotten})`,
  );
  for (const table of BY_CONVERSATION)
    await deleter.deleteFound(table, 'conversation_id', forgotten);
  // A preference lies in the conversation that won, and names the one that lost.
  await deleter.deleteFound(
    'raw_signals',
    'conversation_id, id',
    `type = 'feedback' AND ${isForgotten(`JSONExtractString(body, 'attributes', 'over_conversation_id')`)}`,
  );
  for (const table of Object.keys(MEMORIES) as MemoryTable[]) {
    const keys = await findMemories(deleter.client, table, (...row) => tombstones.covers(...row));
    await deleter.deleteKeys(table, ORIGIN, keys);
  }
  await eraseExamples(deleter, tombstones);
  await unsettle(deleter);
}
