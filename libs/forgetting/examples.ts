// A verdict or a halt cites a few episodes by id. Its topic keeps them, but no copy of it does.
import type { AnyRecord } from '../records/codec.js';
import type { PackedInference } from '../records/packed-tokens.js';
import type { Deleter } from '../warehouse/deleting.js';
import { literal } from '../warehouse/literal.js';
import { select } from '../warehouse/select.js';
import { hashOf, hashSql } from './hashes.js';
import type { Tombstones } from './tombstones.js';

const EXAMPLES = `JSONExtractArrayRaw(body, 'examples')`;
const CITED = `JSONExtractString(example, 'conversation_id')`;

export function withoutForgottenExamples<R extends AnyRecord | PackedInference>(
  record: R,
  tombstones: Tombstones,
): R {
  if (record.type !== 'checkpoint_evaluated' && record.type !== 'training_halted') return record;
  const examples = record.examples.filter(
    (one) => !tombstones.hasConversation(one.conversation_id),
  );
  return { ...record, examples };
}

/** The same for the stored events, in whose JSON `examples` is the last field. */
export async function eraseExamples(deleter: Deleter, tombstones: Tombstones): Promise<void> {
  const cited = await select<{ id: string }>(
    deleter.client,
    `SELECT DISTINCT ${CITED} AS id FROM raw_checkpoint_events ARRAY JOIN ${EXAMPLES} AS example`,
  );
  const hashes = cited
    .filter(({ id }) => tombstones.hasConversation(id))
    .map(({ id }) => literal(hashOf('conversation', id)));
  if (hashes.length === 0) return;
  const isForgotten = `has([${hashes.join()}], ${hashSql('conversation', CITED)})`;
  await deleter.mutate(
    'raw_checkpoint_events',
    `UPDATE body = concat(
       substring(body, 1, position(body, '"examples":[') - 1), '"examples":[',
       arrayStringConcat(arrayFilter(example -> NOT ${isForgotten}, ${EXAMPLES}), ','), ']}')`,
    `arrayExists(example -> ${isForgotten}, ${EXAMPLES})`,
  );
}
