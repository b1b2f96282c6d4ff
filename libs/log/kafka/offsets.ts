import type { Extent, Position } from '../log.js';
import type { Attempt, Cluster, Patience, TopicPartition } from './cluster.js';
import { listOffsets, offsetFetch, type Node } from './requests.js';

const [EARLIEST, LATEST] = [-2, -1];

/** So the end covers open transactions: whoever reaches it has all that was written before. */
const READ_UNCOMMITTED = 0;
const READ_COMMITTED = 1;

export function extentsOf(
  cluster: Cluster,
  topic: string,
  partitions: number[],
  patience?: Patience,
): Promise<Extent[]> {
  return cluster.retry(async (attempt) => {
    const starts = await offsetsAt(EARLIEST, attempt, topic, partitions);
    const ends = await offsetsAt(LATEST, attempt, topic, partitions);
    return partitions.map((p) => ({ partition: p, start: starts.get(p)!, end: ends.get(p)! }));
  }, patience);
}

/** By partition, the offset before which no transaction is open. */
export function stableEndsOf(
  cluster: Cluster,
  topic: string,
  partitions: number[],
): Promise<Map<number, number>> {
  return cluster.retry((attempt) => offsetsAt(LATEST, attempt, topic, partitions, READ_COMMITTED));
}

export async function extentOf(
  cluster: Cluster,
  { topic, partition }: TopicPartition,
  patience?: Patience,
): Promise<Extent> {
  return (await extentsOf(cluster, topic, [partition], patience))[0]!;
}

/** Where the group stands. One that has committed nothing stands at the oldest record. */
export async function positionOf(
  cluster: Cluster,
  groupId: string,
  at: TopicPartition,
  patience?: Patience,
): Promise<Position> {
  const committed = await committedOf(cluster, groupId, at, patience);
  if (committed) return committed;
  const { start } = await extentOf(cluster, at, patience);
  return { offset: start, replayFrom: start };
}

/** Undefined for a group that is new, or whose offsets Kafka has forgotten. */
export async function committedOf(
  cluster: Cluster,
  groupId: string,
  at: TopicPartition,
  patience?: Patience,
): Promise<Position | undefined> {
  const topics = [{ topic: at.topic, partitions: [{ partition: at.partition }] }];
  const { responses } = await cluster.send({ groupId }, offsetFetch({ groupId, topics }), patience);
  const committed = responses[0]!.partitions[0]!;
  const offset = Number(committed.offset);
  if (offset < 0) return undefined;
  // An offset that an operator has reset carries no metadata.
  const replayFrom = /^replay_from=(\d+)$/.exec(committed.metadata ?? '')?.[1];
  return { offset, replayFrom: Number(replayFrom ?? offset) };
}

/** A position as Kafka stores it. */
export function toCommitted({ offset, replayFrom }: Position): {
  offset: number;
  metadata: string;
} {
  return { offset, metadata: `replay_from=${replayFrom}` };
}

/** Asks each leader once, for all of its partitions. */
async function offsetsAt(
  timestamp: number,
  attempt: Attempt,
  topic: string,
  partitions: number[],
  isolationLevel = READ_UNCOMMITTED,
): Promise<Map<number, number>> {
  const byLeader = new Map<Node, { partition: number; timestamp: number }[]>();
  for (const partition of partitions) {
    const leader = await attempt.locate({ topic, partition });
    byLeader.set(leader, [...(byLeader.get(leader) ?? []), { partition, timestamp }]);
  }
  const answers = await Promise.all(
    [...byLeader].map(([leader, led]) => {
      const topics = [{ topic, partitions: led }];
      return attempt.send(leader, listOffsets({ isolationLevel, topics }));
    }),
  );
  const found = answers.flatMap(({ responses }) => responses[0]!.partitions);
  return new Map(found.map(({ partition, offset }) => [partition, Number(offset)]));
}
