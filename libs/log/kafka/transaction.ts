import type { Position } from '../log.js';
import { until, type Cluster, type TopicPartition } from './cluster.js';
import { toCommitted } from './offsets.js';
import type { Parcel, Producer } from './producer.js';
import { addOffsetsToTxn, addPartitionsToTxn, endTxn, txnOffsetCommit } from './requests.js';

const ABORT_WITHIN_MS = 1000;

export interface Transaction {
  groupId: string;
  input: TopicPartition;
  /** Null where it is the one already committed. */
  position: Position | null;
  output: Parcel[];
  /** Whether to wait, once it is durable, until readers see it. */
  awaitsReaders: boolean;
}

/** Commits a position with its output, retrying through an outage until `signal` aborts. */
export async function transact(
  cluster: Cluster,
  producer: Producer,
  { groupId, input, position, output, awaitsReaders }: Transaction,
  signal: AbortSignal,
): Promise<void> {
  const { id } = producer;
  const coordinator = { transactionalId: id.transactionalId! };
  const patience = until(signal);

  async function writeOutput(): Promise<void> {
    if (output.length === 0) return;
    const topics = [...new Set(output.map(({ topic }) => topic))].map((topic) => ({
      topic,
      partitions: output.filter((to) => to.topic === topic).map(({ partition }) => partition),
    }));
    await cluster.send(coordinator, addPartitionsToTxn({ ...id, topics }), patience);
    await Promise.all(output.map((parcel) => producer.write(parcel, patience)));
  }

  async function writePosition(): Promise<void> {
    if (!position) return;
    const partitions = [{ partition: input.partition, ...toCommitted(position) }];
    const topics = [{ topic: input.topic, partitions }];
    await cluster.send(coordinator, addOffsetsToTxn({ ...id, groupId }), patience);
    await cluster.send({ groupId }, txnOffsetCommit({ ...id, groupId, topics }), patience);
  }

  try {
    await writeOutput();
    await writePosition();
  } catch (error) {
    // An open transaction holds up every reader. If this fails too, the next owner ends it.
    const abort = endTxn({ ...id, transactionResult: false });
    await cluster.send(coordinator, abort, { withinMs: ABORT_WITHIN_MS }).catch(() => undefined);
    throw error;
  }
  const commit = endTxn({ ...id, transactionResult: true });
  await cluster.send(coordinator, commit, patience);
  // The first answer means "decided". A repeat succeeds only once the markers are written, so that
  // the caller can read what it committed.
  if (awaitsReaders) await cluster.send(coordinator, commit, patience);
}
