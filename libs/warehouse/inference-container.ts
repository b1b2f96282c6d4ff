import { randomBytes } from 'node:crypto';
import avro from 'avsc';
import type { Entry } from '../log/log.js';
import { currentBody } from '../records/codec.js';
import { schemaNamed, type AvroField } from '../records/schemas.js';

const originFields: AvroField[] = [
  { name: 'log_partition', type: 'int' },
  { name: 'log_offset', type: 'long' },
  { name: 'log_time', type: { type: 'long', logicalType: 'timestamp-millis' } },
];
const origin = avro.Type.forSchema({
  type: 'record',
  name: 'origin',
  fields: originFields,
} as avro.Schema);
const long = avro.Type.forSchema('long');

// An Avro record is its fields end to end, so a prefix of bytes adds fields at its front.
const rowSchema = {
  type: 'record',
  name: 'row',
  fields: [...originFields, ...schemaNamed('inference').fields],
};
const sync = randomBytes(16);
const header = Buffer.concat([
  Buffer.from('Obj\x01'),
  avro.Type.forSchema({ type: 'map', values: 'string' }).toBuffer({
    'avro.schema': JSON.stringify(rowSchema),
  }),
  sync,
]);

/** An Avro container file of inferences as they lie on the log: no token is encoded again. */
export function inferenceContainer(entries: Entry[]): Buffer {
  const block = Buffer.concat(
    entries.flatMap(({ partition, offset, time, value }) => [
      origin.toBuffer({ log_partition: partition, log_offset: offset, log_time: time }),
      currentBody(value),
    ]),
  );
  const counts = [long.toBuffer(entries.length), long.toBuffer(block.length)];
  return Buffer.concat([header, ...counts, block, sync]);
}
