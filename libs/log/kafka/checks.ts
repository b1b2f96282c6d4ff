import type { Finding } from '../../doctor/finding.js';
import { CONSUMERS } from '../lag.js';
import type { Consumer } from '../log.js';
import { ASK_ADMINISTRATOR, configOf, describeTopics, type TopicShape } from './admin.js';
import { Cluster } from './cluster.js';
import { explain } from './explain.js';
import { partitionConflict, readLayout, schemaConflict, type Layout } from './layout.js';
import { groupName, topicName } from './names.js';
import { extentsOf, positionOf } from './offsets.js';
import type { LayoutOptions } from './provisioning.js';
import { Reader } from './reader.js';
import { findCoordinator, metadata } from './requests.js';
import type { KafkaSettings } from './settings.js';
import { topicFindings } from './topic-findings.js';
import { topicSpecs } from './topic-specs.js';

const LONGEST_CHECK_MS = 30_000;
const TRANSACTION_COORDINATOR = 1;

/** What `onpolicy doctor` says of Kafka. It writes nothing, and reports every failure as a finding. */
export async function checkKafka(options: LayoutOptions): Promise<Finding[]> {
  const { settings } = options;
  const subject = `kafka ${settings.brokers.join()}`;
  let cluster: Cluster | undefined;
  const timer = setTimeout(() => cluster?.close(), LONGEST_CHECK_MS);
  try {
    cluster = new Cluster(settings);
    const request = metadata({ topics: [], allowAutoTopicCreation: false });
    const { brokers } = await cluster.send('any', request);
    // The brokers may advertise addresses that this host cannot reach.
    for (const broker of brokers) await cluster.send(broker, request);
    const message = `connected to ${brokers.length} ${brokers.length > 1 ? 'brokers' : 'broker'}`;
    return [{ level: 'ok', subject, message }, ...(await checkLog(cluster, options))];
  } catch (error) {
    return [{ level: 'error', subject, message: explain(error, settings) }];
  } finally {
    clearTimeout(timer);
    cluster?.close();
  }
}

async function checkLog(cluster: Cluster, options: LayoutOptions): Promise<Finding[]> {
  const { settings } = options;
  const findings: Finding[] = [];
  const check = async (subject: string, run: () => Promise<Omit<Finding, 'subject'>[]>) => {
    const found = await run().catch((error: unknown) => [
      { level: 'error' as const, message: explain(error, settings) },
    ]);
    findings.push(...found.map((finding) => ({ ...finding, subject })));
  };
  const shapeOf = async (name: string): Promise<TopicShape | undefined> =>
    (await describeTopics(cluster, [name])).get(name);

  let layout: Layout | undefined;
  let { partitions } = options;
  await check('kafka layout', async () => {
    const topic = topicName(settings, 'layout');
    if (await shapeOf(topic))
      layout = await readLayout(new Reader(cluster), { topic, partition: 0 });
    partitions = layout?.partitions ?? partitions;
    partitions ??= (await shapeOf(topicName(settings, 'usage')))?.partitions;
    return layoutFindings(layout, options);
  });

  for (const spec of topicSpecs({ ...options, partitions })) {
    await check(`topic ${spec.name}`, async () => {
      const shape = await shapeOf(spec.name);
      if (shape) return topicFindings(spec, shape, await configOf(cluster, spec.name), !!layout);
      const message = `does not exist. The first start creates it, if it has the right. Otherwise: ${ASK_ADMINISTRATOR}.`;
      return [{ level: 'warning', message }];
    });
    for (const consumer of layout ? CONSUMERS.filter(({ topic }) => topic === spec.topic) : []) {
      await check(`group ${groupName(settings, consumer)}`, () =>
        checkGroup(cluster, settings, consumer, spec.partitions),
      );
    }
  }
  return findings;
}

function layoutFindings(
  layout: Layout | undefined,
  { partitions, schemaIds }: LayoutOptions,
): Omit<Finding, 'subject'>[] {
  if (!layout) return [{ level: 'ok', message: 'none yet: the first start records it' }];
  const conflicts = [partitionConflict(layout, partitions), schemaConflict(layout, schemaIds)];
  const errors = conflicts.filter((message) => message !== undefined);
  return errors.length > 0
    ? errors.map((message) => ({ level: 'error', message }))
    : [{ level: 'ok', message: `${layout.partitions} partitions, and this registry's schema ids` }];
}

async function checkGroup(
  cluster: Cluster,
  settings: KafkaSettings,
  consumer: Consumer,
  count: number,
): Promise<Omit<Finding, 'subject'>[]> {
  const [groupId, topic] = [groupName(settings, consumer), topicName(settings, consumer.topic)];
  // Finding its coordinator shows that a transactional id is allowed, and fences nobody.
  const id = { groupId: `${groupId}.0`, coordinatorType: TRANSACTION_COORDINATOR };
  await cluster.send('any', findCoordinator(id));
  const partitions = Array.from({ length: count }, (_, partition) => partition);
  const errors: string[] = [];
  let lag = 0;
  for (const { partition, start, end } of await extentsOf(cluster, topic, partitions)) {
    const { offset, replayFrom } = await positionOf(cluster, groupId, { topic, partition });
    lag += Math.max(0, end - offset);
    if (replayFrom >= start) continue;
    errors.push(
      `offsets ${replayFrom} to ${start - 1} of partition ${partition} expired before they were ` +
        `${offset < start ? 'read' : 'replayed'}. Start the ${consumer.group}, and raise retention.ms.`,
    );
  }
  return errors.length > 0
    ? errors.map((message) => ({ level: 'error', message }))
    : [{ level: 'ok', message: `${lag} offsets behind, and nothing expired unread` }];
}
