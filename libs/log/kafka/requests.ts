// The requests that the adapter sends, each at one version that Kafka 2.4 and Kafka 4 both speak.
import { requests, type Exchange } from './kafkajs.js';

export interface Request<R> extends Exchange<R> {
  /** How long the broker may rightly hold it before it answers. */
  holdMs?: number;
}

type Api<Fields, R> = (fields: Fields) => Request<R>;

function api<Fields extends object, R = unknown>(name: string, version: number): Api<Fields, R> {
  return (fields) => requests[name]!.protocol({ version })(fields) as Request<R>;
}

/** Leaves the error codes in the response, for a caller that must know whose they are. */
function unchecked<Fields, R>(build: Api<Fields, R>): Api<Fields, R> {
  return (fields) => {
    const { request, response } = build(fields);
    return { request, response: { ...response, parse: (decoded: R) => decoded } };
  };
}

type ByTopic<P> = { topic: string; partitions: P[] }[];

export interface Node {
  host: string;
  port: number;
}

export interface Metadata {
  brokers: (Node & { nodeId: number })[];
  controllerId: number;
  topicMetadata: {
    topic: string;
    topicErrorCode: number;
    partitionMetadata: { partitionId: number; leader: number; replicas: number[] }[];
  }[];
}

export interface ProducerId {
  producerId: string;
  producerEpoch: number;
  transactionalId?: string;
}

export interface Joined {
  errorCode: number;
  generationId: number;
  leaderId: string;
  memberId: string;
  members: { memberId: string; memberMetadata: Buffer }[];
}

interface Member {
  groupId: string;
  memberId: string;
}

export const apiVersions = api<
  object,
  { apiVersions: { apiKey: number; minVersion: number; maxVersion: number }[] }
>('ApiVersions', 2);

export const metadata = unchecked(
  api<{ topics: string[]; allowAutoTopicCreation: false }, Metadata>('Metadata', 6),
);

export const findCoordinator = api<
  { groupId: string; coordinatorType: number },
  { coordinator: Node }
>('GroupCoordinator', 2);

export const createTopics = unchecked(
  api<
    {
      timeout: number;
      topics: {
        topic: string;
        numPartitions: number;
        replicationFactor: number;
        configEntries: { name: string; value: string }[];
      }[];
    },
    { topicErrors: { topic: string; errorCode: number; errorMessage: string | null }[] }
  >('CreateTopics', 3),
);

export const describeConfigs = api<
  { resources: { type: number; name: string }[] },
  { resources: { configEntries: { configName: string; configValue: string }[] }[] }
>('DescribeConfigs', 2);

export const produce = api<
  { acks: number },
  { topics: { partitions: { logAppendTime: string }[] }[] }
>('Produce', 7);

export const fetch = api<{
  replicaId: -1;
  isolationLevel: number;
  maxWaitTime: number;
  minBytes: number;
  maxBytes: number;
  topics: ByTopic<{ partition: number; fetchOffset: number; maxBytes: number }>;
}>('Fetch', 11);

export const listOffsets = api<
  { isolationLevel: number; topics: ByTopic<{ partition: number; timestamp: number }> },
  { responses: ByTopic<{ partition: number; offset: string }> }
>('ListOffsets', 3);

export const offsetFetch = api<
  { groupId: string; topics: ByTopic<{ partition: number }> },
  { responses: ByTopic<{ offset: string; metadata: string | null }> }
>('OffsetFetch', 4);

export const joinGroup = unchecked(
  api<
    Member & {
      sessionTimeout: number;
      rebalanceTimeout: number;
      protocolType: 'consumer';
      groupProtocols: { name: string; metadata: Buffer }[];
    },
    Joined
  >('JoinGroup', 5),
);

export const syncGroup = api<
  Member & {
    generationId: number;
    groupAssignment: { memberId: string; memberAssignment: Buffer }[];
  },
  { memberAssignment: Buffer }
>('SyncGroup', 3);

export const heartbeat = api<Member & { groupGenerationId: number }>('Heartbeat', 3);

export const leaveGroup = api<Member>('LeaveGroup', 2);

export const initProducerId = api<
  { transactionalId: string | null; transactionTimeout: number },
  ProducerId
>('InitProducerId', 1);

export const addPartitionsToTxn = api<ProducerId & { topics: ByTopic<number> }>(
  'AddPartitionsToTxn',
  1,
);

export const addOffsetsToTxn = api<ProducerId & { groupId: string }>('AddOffsetsToTxn', 1);

export const txnOffsetCommit = api<
  ProducerId & {
    groupId: string;
    topics: ByTopic<{ partition: number; offset: number; metadata: string }>;
  }
>('TxnOffsetCommit', 1);

export const endTxn = api<ProducerId & { transactionResult: boolean }>('EndTxn', 1);
