import { sizeOf, type Outgoing } from './batch-format.js';
import type { BrokerClock } from './clock.js';
import type { Cluster, Patience, TopicPartition } from './cluster.js';
import { produceRequest } from './produce.js';
import { initProducerId, type ProducerId } from './requests.js';

/** Under Kafka's default size limit, so that only a record that is itself larger can exceed it. */
export const BATCH_BYTES = 900_000;
const SEQUENCES = 2 ** 31;

/** Records for one partition, in order. */
export interface Parcel extends TopicPartition {
  records: Outgoing[];
}

/**
 * An idempotent producer: the broker drops a batch that a retry repeats. It takes one write at a time
 * for each partition, and must be discarded after a failure, which leaves its sequence unknown.
 */
export class Producer {
  private readonly sequences = new Map<string, number>();

  private constructor(
    private readonly cluster: Cluster,
    private readonly clock: BrokerClock,
    readonly id: ProducerId,
  ) {}

  /** With a transactional id, this fences its former holder and settles what that left open. */
  static async start(
    cluster: Cluster,
    clock: BrokerClock,
    patience: Patience,
    transactions?: { transactionalId: string; timeoutMs: number },
  ): Promise<Producer> {
    const { transactionalId, timeoutMs = 0 } = transactions ?? {};
    const { producerId, producerEpoch } = await cluster.send(
      transactions ?? 'any',
      initProducerId({ transactionalId: transactionalId ?? null, transactionTimeout: timeoutMs }),
      patience,
    );
    return new Producer(cluster, clock, { producerId, producerEpoch, transactionalId });
  }

  /** Resolves once every in-sync replica holds the records. */
  async write({ topic, partition, records }: Parcel, patience: Patience): Promise<void> {
    const name = `${topic}/${partition}`;
    for (const batch of batchesOf(records)) {
      const firstSequence = this.sequences.get(name) ?? 0;
      const parcel = { topic, partition, records: batch };
      const request = produceRequest(parcel, { ...this.id, firstSequence });
      const { topics } = await this.cluster.send({ topic, partition }, request, patience);
      this.sequences.set(name, (firstSequence + batch.length) % SEQUENCES);
      const appendTime = Number(topics[0]!.partitions[0]!.logAppendTime);
      if (appendTime > 0) this.clock.observe(appendTime);
    }
  }
}

function* batchesOf(records: Outgoing[]): Generator<Outgoing[]> {
  let batch: Outgoing[] = [];
  let bytes = 0;
  for (const record of records) {
    const size = sizeOf(record);
    if (batch.length > 0 && bytes + size > BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(record);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
