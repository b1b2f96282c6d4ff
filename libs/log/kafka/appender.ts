import { InputError } from '../../errors/errors.js';
import { sizeOf, type Outgoing } from './batch-format.js';
import type { BrokerClock } from './clock.js';
import type { Cluster, Patience, TopicPartition } from './cluster.js';
import { isAnswer, isTransient } from './failures.js';
import { BATCH_BYTES, Producer, type Parcel } from './producer.js';

interface Pending {
  records: Outgoing[];
  bytes: number;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** The queue of one partition. It has one write in flight, which is what keeps the order. */
interface Lane extends TopicPartition {
  queue: Pending[];
  producer?: Producer;
  draining?: Promise<void>;
}

/** Appends outside transactions. What arrives during a write goes together in the next. */
export class Appender {
  private readonly lanes = new Map<string, Lane>();

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: BrokerClock,
    private readonly patience: Patience = {},
  ) {}

  append({ topic, partition, records }: Parcel): Promise<void> {
    const name = `${topic}/${partition}`;
    const lane = this.lanes.get(name) ?? { topic, partition, queue: [] };
    this.lanes.set(name, lane);
    const bytes = records.reduce((total, record) => total + sizeOf(record), 0);
    return new Promise((resolve, reject) => {
      lane.queue.push({ records, bytes, resolve, reject });
      lane.draining ??= this.drain(lane);
    });
  }

  /** Resolves once every append so far has succeeded or failed. */
  async settled(): Promise<void> {
    for (const { draining } of this.lanes.values()) await draining;
  }

  private async drain(lane: Lane): Promise<void> {
    const { topic, partition, queue } = lane;
    while (queue.length > 0) {
      const taken = takeBatch(queue);
      try {
        lane.producer ??= await Producer.start(this.cluster, this.clock, this.patience);
        const records = taken.flatMap((pending) => pending.records);
        await lane.producer.write({ topic, partition, records }, this.patience);
        for (const { resolve } of taken) resolve();
      } catch (cause) {
        lane.producer = undefined;
        // In an outage those behind would only wait their turn to fail.
        const failed = isTransient(cause) ? taken.concat(queue.splice(0)) : taken;
        const error = isAnswer(cause, 'MESSAGE_TOO_LARGE')
          ? new InputError(`a record is larger than the max.message.bytes of ${topic}`)
          : new Error(`cannot append to ${topic}/${partition}`, { cause });
        for (const { reject } of failed) reject(error);
      }
    }
    lane.draining = undefined;
  }
}

/** A large append goes alone, so that if it is refused it takes no other with it. */
function takeBatch(queue: Pending[]): Pending[] {
  let total = 0;
  const over = queue.findIndex(({ bytes }) => (total += bytes) > BATCH_BYTES);
  return queue.splice(0, over < 0 ? queue.length : Math.max(1, over));
}
