import { InputError } from '../../errors/errors.js';
import type { Cluster, Patience } from './cluster.js';
import { isAnswer, isTransient } from './failures.js';
import { createErrorFromCode } from './kafkajs.js';
import { createTopics, describeConfigs, metadata, type Metadata } from './requests.js';
import { configFor, DEFAULT_REPLICAS, type TopicSpec } from './topic-specs.js';

const TOPIC_RESOURCE = 2;
const CREATE_TIMEOUT_MS = 10_000;

export const ASK_ADMINISTRATOR =
  'Have an administrator create the topics and grant the rights, as docs/kafka.md shows';

export interface TopicShape {
  partitions: number;
  replicas: number;
}

/** The shapes of those of the topics that exist. */
export async function describeTopics(
  cluster: Cluster,
  names: string[],
  patience?: Patience,
): Promise<Map<string, TopicShape>> {
  const shapes = new Map<string, TopicShape>();
  const { topicMetadata } = await metadataOf(cluster, names, patience);
  for (const { topic, topicErrorCode, partitionMetadata: all } of topicMetadata) {
    if (topicErrorCode === 0) {
      shapes.set(topic, { partitions: all.length, replicas: all[0]?.replicas.length ?? 0 });
      continue;
    }
    const error = createErrorFromCode(topicErrorCode);
    if (!isTransient(error)) throw refusal(`describe topic ${topic}`, error.message);
  }
  return shapes;
}

export async function configOf(
  cluster: Cluster,
  name: string,
  patience?: Patience,
): Promise<Record<string, string>> {
  const request = describeConfigs({ resources: [{ type: TOPIC_RESOURCE, name }] });
  const { resources } = await cluster.send('any', request, patience).catch((error: unknown) => {
    if (!isAnswer(error, 'TOPIC_AUTHORIZATION_FAILED')) throw error;
    throw refusal(`read the settings of topic ${name}`, 'that takes the DescribeConfigs right');
  });
  const entries = resources[0]!.configEntries;
  return Object.fromEntries(entries.map((entry) => [entry.configName, entry.configValue]));
}

/** Creates those that do not exist. It does not matter if another process gets there first. */
export async function createMissing(
  cluster: Cluster,
  specs: TopicSpec[],
  replicationFactor: number | undefined,
  patience: Patience,
): Promise<void> {
  const names = specs.map(({ name }) => name);
  const existing = await describeTopics(cluster, names, patience);
  const missing = specs.filter(({ name }) => !existing.has(name));
  if (missing.length === 0) return;
  await cluster.retry(async (attempt) => {
    const { brokers, controllerId } = await metadataOf(cluster, names, patience);
    const replicas = replicationFactor ?? Math.min(DEFAULT_REPLICAS, brokers.length);
    const topics = missing.map((spec) => ({
      topic: spec.name,
      numPartitions: spec.partitions,
      replicationFactor: replicas,
      configEntries: configFor(spec, replicas).map(([name, value]) => ({ name, value })),
    }));
    const { topicErrors } = await attempt.send(
      brokers.find(({ nodeId }) => nodeId === controllerId) ?? 'any',
      createTopics({ topics, timeout: CREATE_TIMEOUT_MS }),
    );
    for (const { topic, errorCode, errorMessage } of topicErrors) {
      const error = createErrorFromCode(errorCode);
      if (errorCode === 0 || isAnswer(error, 'TOPIC_ALREADY_EXISTS')) continue;
      if (isTransient(error)) throw error;
      throw refusal(`create topic ${topic}`, errorMessage ?? error.message);
    }
  }, patience);
}

function metadataOf(cluster: Cluster, topics: string[], patience?: Patience): Promise<Metadata> {
  return cluster.send('any', metadata({ topics, allowAutoTopicCreation: false }), patience);
}

function refusal(act: string, reason: string): InputError {
  return new InputError(`Kafka refused to ${act} (${reason}). ${ASK_ADMINISTRATOR}.`);
}
