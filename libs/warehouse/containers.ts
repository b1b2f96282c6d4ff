// The commonest records go into ClickHouse as the Avro bytes that the log holds.
import { randomBytes } from 'node:crypto';
import avro from 'avsc';
import type { Entry } from '../log/log.js';
import { compileWriter } from '../records/avro-output.js';
import { currentBody } from '../records/codec.js';
import { schemaNamed, type AvroField } from '../records/schemas.js';
import { sum } from '../stats/sum.js';

const ORIGIN: AvroField[] = [
  { name: 'log_partition', type: 'int' },
  { name: 'log_offset', type: 'long' },
  { name: 'log_time', type: { type: 'long', logicalType: 'timestamp-millis' } },
];
const long = avro.Type.forSchema('long');
const metadata = avro.Type.forSchema({ type: 'map', values: 'string' });
const sync = randomBytes(16);

export interface Container {
  table: string;
  /** An Avro container file of these entries, piece by piece. */
  file(blocks: Iterable<Entry[]>): Generator<Buffer>;
}

/**
 * An Avro record is its fields end to end, so a prefix of bytes adds fields at its front. ClickHouse
 * matches fields to columns by name, and skips the others.
 */
function containerOf(table: string, fields: AvroField[], constants: AvroField[] = []): Container {
  const added = [...ORIGIN, ...constants];
  const writeAdded = compileWriter(added);
  const schema = JSON.stringify({ type: 'record', name: 'row', fields: [...added, ...fields] });
  const header = [Buffer.from('Obj\x01'), metadata.toBuffer({ 'avro.schema': schema }), sync];
  return {
    table,
    *file(blocks) {
      yield Buffer.concat(header);
      for (const entries of blocks) {
        const parts: Buffer[] = [];
        for (const { partition, offset, time, value } of entries) {
          const origin = { log_partition: partition, log_offset: offset, log_time: time };
          parts.push(writeAdded(origin, 0), currentBody(value));
        }
        const size = sum(parts.map(({ length }) => length));
        yield Buffer.concat([long.toBuffer(entries.length), long.toBuffer(size), ...parts, sync]);
      }
    },
  };
}

const fieldsOf = (name: string): AvroField[] => schemaNamed(name).fields;

export const CONTAINERS = {
  inference: containerOf('raw_inferences', fieldsOf('inference')),
  observed_inference: containerOf('raw_observations', fieldsOf('observed_inference'), [
    { name: 'type', type: 'string', default: 'inference' },
  ]),
  observed_signal: containerOf(
    'raw_observations',
    fieldsOf('observed_signal').map((field) =>
      field.name === 'signal' ? { ...field, name: 'type' } : field,
    ),
  ),
  reward: containerOf('raw_rewards', fieldsOf('reward')),
};
