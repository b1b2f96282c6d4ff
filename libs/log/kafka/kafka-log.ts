import type { Logger } from 'pino';
import { InputError } from '../../errors/errors.js';
import type { Topic } from '../../records/codec.js';
import type { Claim, Consumer, Entry, Extent, Log, Message, Position, Wait } from '../log.js';
import { deadLetter, toMessage } from '../topics.js';
import { Appender } from './appender.js';
import { BrokerClock } from './clock.js';
import { Cluster } from './cluster.js';
import { Consumption } from './consumption.js';
import type { Context, KafkaAlert } from './context.js';
import { explain } from './explain.js';
import { groupName, topicName } from './names.js';
import { extentsOf, positionOf, stableEndsOf } from './offsets.js';
import { PartitionWatch } from './partition-watch.js';
import { isOversized, Placement } from './placement.js';
import { provision, type LayoutOptions } from './provisioning.js';
import { Reader } from './reader.js';
import { topicSpecs } from './topic-specs.js';

export type { KafkaAlert };

export interface KafkaLogOptions extends LayoutOptions {
  logger: Logger;
  onAlert: (alert: KafkaAlert) => void;
  /** Called every few seconds for as long as a stage is kept waiting by Kafka. */
  onStall?: () => void;
}

/** Every consumer of a topic also helps this group, which empties the added partitions. */
const STRAYS = 'strays';
const STRAYS_POLL_MS = 60_000;

/** The log on Apache Kafka, for any number of processes. */
export class KafkaLog implements Log {
  private readonly appender: Appender;

  private constructor(
    private readonly context: Context,
    private readonly watch: PartitionWatch,
  ) {
    this.appender = new Appender(context.cluster, context.clock);
  }

  static async open(options: KafkaLogOptions): Promise<KafkaLog> {
    const { settings, logger, onAlert } = options;
    const clock = new BrokerClock();
    const cluster = new Cluster(settings, (error) => {
      logger.error(`still waiting for Kafka: ${explain(error, settings)}`);
      options.onStall?.();
    });
    try {
      const partitions = await provision(cluster, clock, options);
      const [reader, placement] = [new Reader(cluster), new Placement(settings, partitions)];
      const context = { settings, cluster, clock, reader, placement, logger, onAlert };
      const watch = new PartitionWatch(context, topicSpecs({ ...options, partitions }));
      await watch.check();
      void watch.run();
      return new KafkaLog(context, watch);
    } catch (error) {
      cluster.close();
      if (error instanceof InputError) throw error;
      throw new Error(`cannot open the log: ${explain(error, settings)}`, { cause: error });
    }
  }

  /** After a rejection, any of the messages may still be on the log. */
  async append(messages: Message[]): Promise<void> {
    const large = messages.find(isOversized);
    if (large)
      throw new InputError(`a record of ${large.value.length} bytes is too large for the log`);
    const parcels = this.context.placement.toParcels(messages);
    await Promise.all(parcels.map((parcel) => this.appender.append(parcel)));
  }

  async read(topic: Topic, partition: number, offset: number, wait?: Wait): Promise<Entry[]> {
    const { reader, placement } = this.context;
    const records = await reader.read(placement.locate(topic, partition), offset, wait);
    return records.map((record) => placement.toEntry(topic, partition, record));
  }

  async consume(
    consumer: Consumer,
    stop: AbortSignal,
    work: (claim: Claim) => Promise<void>,
  ): Promise<void> {
    const partitions = (): number[] => this.context.placement.partitionsOf(consumer.topic);
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const signals = [stop, this.context.cluster.closed];
    if (signals.some(({ aborted }) => aborted)) return;
    for (const signal of signals) signal.addEventListener('abort', end);
    const runs = [
      new Consumption(this.context, consumer, partitions, work).run(ending.signal),
      this.sweepStrays(consumer.topic, ending.signal),
    ];
    await Promise.allSettled(runs.map((run) => run.finally(end)));
    for (const signal of signals) signal.removeEventListener('abort', end);
    await Promise.all(runs);
  }

  async extents(topic: Topic, withStable = false): Promise<Extent[]> {
    const { cluster, settings, placement } = this.context;
    const [name, partitions] = [topicName(settings, topic), placement.partitionsOf(topic)];
    const extents = await extentsOf(cluster, name, partitions);
    if (!withStable) return extents;
    const stable = await stableEndsOf(cluster, name, partitions);
    return extents.map((extent) => ({ ...extent, stable: stable.get(extent.partition) }));
  }

  position(consumer: Consumer, partition: number): Promise<Position> {
    const { cluster, settings, placement } = this.context;
    const at = placement.locate(consumer.topic, partition);
    return positionOf(cluster, groupName(settings, consumer), at);
  }

  now(): number {
    return this.context.clock.now();
  }

  async close(): Promise<void> {
    await this.appender.settled();
    this.context.cluster.close();
  }

  /** No stage sees an added partition: its records go straight to the dead letters, once. */
  private async sweepStrays(topic: Topic, signal: AbortSignal): Promise<void> {
    await this.watch.untilAdded(topic, signal).catch(() => undefined);
    const added = (): number[] => this.watch.added(topic);
    await new Consumption(this.context, { group: STRAYS, topic }, added, async (claim) => {
      while (!claim.signal.aborted) {
        const entries = await claim.poll(STRAYS_POLL_MS);
        const letters = entries.map((entry) => toMessage(deadLetter(topic, entry, entry.fault)));
        const last = entries.at(-1);
        if (last) await claim.commit({ offset: last.offset + 1 }, letters);
      }
    }).run(signal);
  }
}
