import { InputError } from '../../errors/errors.js';
import { configOf, createMissing, describeTopics } from './admin.js';
import { Appender } from './appender.js';
import type { BrokerClock } from './clock.js';
import type { Cluster } from './cluster.js';
import {
  partitionConflict,
  readLayout,
  schemaConflict,
  toLayoutRecord,
  type Layout,
} from './layout.js';
import { topicName } from './names.js';
import { Reader } from './reader.js';
import { countFault, firstCountFault, timestampFault } from './topic-faults.js';
import { DEFAULT_PARTITIONS, layoutSpec, topicSpecs, type TopicOptions } from './topic-specs.js';
import { pinWarehouse, type WarehousePin } from './warehouse-pin.js';

/** A cluster that has just started takes a while to elect its leaders. */
const PATIENCE = { withinMs: 15_000 };

export interface LayoutOptions extends TopicOptions {
  /** The id of each schema in the registry that this process uses. */
  schemaIds: Record<string, number>;
  /** Given by a process that copies the log into a warehouse. */
  warehouse?: WarehousePin;
}

/** Makes sure of the layout and the topics, and sets the clock. Gives the partition count. */
export async function provision(
  cluster: Cluster,
  clock: BrokerClock,
  options: LayoutOptions,
): Promise<number> {
  const { partitions } = await settleLayout(cluster, clock, options);
  const specs = topicSpecs({ ...options, partitions });
  await createMissing(cluster, specs, options.settings.replication_factor, PATIENCE);
  for (const spec of specs) {
    refuse(timestampFault(spec.name, await configOf(cluster, spec.name, PATIENCE)));
    const shape = (await describeTopics(cluster, [spec.name], PATIENCE)).get(spec.name);
    if (shape && shape.partitions < spec.partitions) refuse(countFault(spec, shape.partitions));
  }
  return partitions;
}

async function settleLayout(
  cluster: Cluster,
  clock: BrokerClock,
  options: LayoutOptions,
): Promise<Layout> {
  const { settings, schemaIds } = options;
  const spec = layoutSpec(settings);
  const at = { topic: spec.name, partition: 0 };
  const [reader, appender] = [new Reader(cluster), new Appender(cluster, clock, PATIENCE)];
  const check = (layout: Layout): Layout => {
    refuse(partitionConflict(layout, options.partitions) ?? schemaConflict(layout, schemaIds));
    return layout;
  };

  await createMissing(cluster, [spec], settings.replication_factor, PATIENCE);
  // Only an append tells the broker's time, and the scorer needs that before its first tick.
  await appender.append({ ...at, records: [{ key: 'clock', value: Buffer.alloc(0) }] });

  const found = await readLayout(reader, at);
  if (found) check(found);
  if (options.warehouse) await pinWarehouse(reader, appender, at, options.warehouse);
  if (found && Object.keys(schemaIds).every((name) => name in found.schema_ids)) return found;
  const partitions = found?.partitions ?? (await firstCount(cluster, options));
  const record = toLayoutRecord({ partitions, schema_ids: schemaIds });
  await appender.append({ ...at, records: [record] });
  return check((await readLayout(reader, at))!);
}

/** The count to record. Topics that an administrator made must all agree with it. */
async function firstCount(cluster: Cluster, options: LayoutOptions): Promise<number> {
  const names = topicSpecs(options).map(({ name }) => name);
  const shapes = await describeTopics(cluster, names, PATIENCE);
  const usage = shapes.get(topicName(options.settings, 'usage'));
  const partitions = options.partitions ?? usage?.partitions ?? DEFAULT_PARTITIONS;
  for (const spec of topicSpecs({ ...options, partitions })) {
    refuse(firstCountFault(spec, shapes.get(spec.name)?.partitions ?? spec.partitions));
  }
  return partitions;
}

function refuse(fault: string | undefined): void {
  if (fault !== undefined) throw new InputError(fault);
}
