import { EventEmitter, once } from 'node:events';
import { describeError } from '../../errors/errors.js';
import { pause } from '../../processes/pause.js';
import type { Topic } from '../../records/codec.js';
import { describeTopics } from './admin.js';
import type { Context } from './context.js';
import { countFault } from './topic-faults.js';
import type { TopicSpec } from './topic-specs.js';

const CHECK_EVERY_MS = 10_000;

/** Notices when someone changes a topic's partition count, and alerts once for each change. */
export class PartitionWatch {
  private readonly counts = new Map<TopicSpec['topic'], number>();
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly context: Context,
    private readonly specs: TopicSpec[],
  ) {}

  async check(): Promise<void> {
    const names = this.specs.map(({ name }) => name);
    const shapes = await describeTopics(this.context.cluster, names);
    for (const spec of this.specs) {
      const actual = shapes.get(spec.name)?.partitions;
      if (actual === undefined || actual === this.counts.get(spec.topic)) continue;
      this.counts.set(spec.topic, actual);
      this.changes.emit(spec.topic);
      const message = countFault(spec, actual);
      if (message !== undefined) this.context.onAlert({ kind: 'partition_count_changed', message });
    }
  }

  /** Checks again and again, until the log is closed. */
  async run(): Promise<void> {
    const { cluster, logger } = this.context;
    for (;;) {
      await pause(CHECK_EVERY_MS, cluster.closed);
      if (cluster.closed.aborted) return;
      await this.check().catch((error: unknown) => {
        if (!cluster.closed.aborted) logger.warn(describeError(error));
      });
    }
  }

  /** The partitions that Kafka has beyond the recorded count. */
  added(topic: Topic): number[] {
    const recorded = this.context.placement.countOf(topic);
    const length = Math.max(0, (this.counts.get(topic) ?? 0) - recorded);
    return Array.from({ length }, (_, index) => recorded + index);
  }

  /** Resolves once the topic has added partitions. It rejects if `signal` aborts first. */
  async untilAdded(topic: Topic, signal: AbortSignal): Promise<void> {
    while (this.added(topic).length === 0) await once(this.changes, topic, { signal });
  }
}
