import { isDeepStrictEqual } from 'node:util';
import type { Claim, Consumer, Entry, Message, Position } from '../log.js';
import { deadLetter, toMessage } from '../topics.js';
import { until, type TopicPartition } from './cluster.js';
import type { Context } from './context.js';
import { isAnswer } from './failures.js';
import { groupName } from './names.js';
import { committedOf, extentOf } from './offsets.js';
import { Producer } from './producer.js';
import type { Page } from './reader.js';
import { transact } from './transaction.js';

const SHORTEST_TRANSACTION_TIMEOUT_MS = 15_000;

/** How long a commit that is under way may go on after its claim has ended. */
const COMMIT_GRACE_MS = 2000;

/** A partition that the group has given to this process. */
export interface Grant {
  consumer: Consumer;
  partition: number;
  signal: AbortSignal;
  /** Resolves once the group has said that the grant still stands. */
  confirm(): Promise<void>;
  /** A transaction failed, so the claim can commit no more. This must abort `signal`. */
  forfeit(error: unknown): void;
}

/** Fences the former owner first: only then is the position final. */
export async function takeClaim(context: Context, grant: Grant): Promise<Claim> {
  const { settings, cluster, clock, placement } = context;
  const { consumer, partition, signal } = grant;
  const groupId = groupName(settings, consumer);
  const producer = await Producer.start(cluster, clock, until(signal), {
    transactionalId: `${groupId}.${partition}`,
    timeoutMs: Math.max(settings.session_timeout, SHORTEST_TRANSACTION_TIMEOUT_MS),
  });
  // A process that was frozen just before that has fenced the rightful owner. It stops here, and the
  // rightful owner claims again when its next commit fails.
  await grant.confirm();
  const input = placement.locate(consumer.topic, partition);
  const committed = await committedOf(cluster, groupId, input, until(signal));
  // A group that was away for long has lost its offsets too. From 0, it meets the gap and reports it.
  const position = committed ?? { offset: 0, replayFrom: 0 };
  const claim = new KafkaClaim(context, grant, producer, position);
  await claim.commit(position); // From now on, records that expire unread are noticed.
  return {
    partition,
    position,
    signal,
    poll: (waitMs) => claim.poll(waitMs),
    commit: (moved, output) => claim.commit(moved, output),
  };
}

/**
 * Transaction markers and aborted records take offsets but are not entries. Whenever every entry
 * given out is committed, the position is moved over them, so that it reaches the partition's end.
 */
class KafkaClaim {
  private readonly groupId: string;
  private readonly input: TopicPartition;
  private readonly graceOver = new AbortController();
  private commits = Promise.resolve();
  /** The offset after the last entry given out. No entry lies between it and `next`. */
  private delivered: number;
  private next: number;
  /** The partition's start, as far as expiry has been reported. */
  private oldest = 0;
  /** Whether the last page reached the partition's end. */
  private isAtEnd = false;

  constructor(
    private readonly context: Context,
    private readonly grant: Grant,
    private readonly producer: Producer,
    private position: Position,
  ) {
    this.groupId = groupName(context.settings, grant.consumer);
    this.input = context.placement.locate(grant.consumer.topic, grant.partition);
    this.delivered = this.next = position.replayFrom;
    grant.signal.addEventListener('abort', () => {
      setTimeout(() => this.graceOver.abort(grant.signal.reason), COMMIT_GRACE_MS).unref();
    });
  }

  /** Gives nothing only if the broker has just said so. Once the claim has ended, it throws. */
  async poll(waitMs: number): Promise<Entry[]> {
    const { reader, placement } = this.context;
    const { consumer, partition, signal } = this.grant;
    const deadline = performance.now() + waitMs;
    // At the end, the wait comes first: a fetch before it would nearly always find nothing.
    const mayWait = this.isAtEnd && waitMs > 0 && !this.trailsMarkers();
    let waited = mayWait ? await reader.nextPage(this.input, this.next, waitMs, signal) : undefined;
    for (;;) {
      const { records, next, lastStable, highWatermark } = waited ?? (await this.fetch());
      signal.throwIfAborted();
      [this.next, this.isAtEnd, waited] = [next, next >= highWatermark, undefined];
      if (records.length > 0) {
        this.delivered = records.at(-1)!.offset + 1;
        return records.map((record) => placement.toEntry(consumer.topic, partition, record));
      }
      if (next < lastStable) continue;
      if (this.trailsMarkers()) {
        await this.commit(this.position);
        continue;
      }
      // Behind an open transaction there may be records from before now: that is not the end.
      const leftMs = next < highWatermark ? Infinity : deadline - performance.now();
      if (leftMs <= 0) return [];
      waited = await reader.nextPage(this.input, next, leftMs, signal);
    }
  }

  async commit(
    { offset, replayFrom = offset }: Parameters<Claim['commit']>[0],
    output: Message[] = [],
  ): Promise<void> {
    const { cluster, placement } = this.context;
    const { groupId, input, grant, producer } = this;
    const parcels = placement.toParcels(output);
    const position = { offset: this.advance(offset), replayFrom: this.advance(replayFrom) };
    // A transaction must hold something, and its output is fenced as well as a position is.
    const staysPut = parcels.length > 0 && isDeepStrictEqual(position, this.position);
    this.position = position;
    const committing = this.commits.then(async () => {
      grant.signal.throwIfAborted();
      const transaction = {
        groupId,
        input,
        position: staysPut ? null : position,
        output: parcels,
        awaitsReaders: !grant.consumer.blind,
      };
      await transact(cluster, producer, transaction, this.graceOver.signal);
    });
    this.commits = committing.catch((error: unknown) => grant.forfeit(error));
    await committing;
  }

  private trailsMarkers(): boolean {
    return this.position.offset >= this.delivered && this.position.offset < this.next;
  }

  private advance(offset: number): number {
    return Math.max(offset, offset >= this.delivered ? this.next : this.oldest);
  }

  private async fetch(): Promise<Page> {
    for (;;) {
      try {
        return await this.context.reader.fetch(this.input, this.next, until(this.grant.signal));
      } catch (error) {
        if (!isAnswer(error, 'OFFSET_OUT_OF_RANGE')) throw error;
        await this.skipExpired();
      }
    }
  }

  /** The dead letter and the jump are one transaction, so the loss is reported once. */
  private async skipExpired(): Promise<void> {
    const { cluster, clock, onAlert } = this.context;
    const { groupId, input, next: offset } = this;
    const { start, end } = await extentOf(cluster, input, until(this.grant.signal));
    const name = `${input.topic}/${input.partition}`;
    if (offset > end) {
      throw new Error(
        `group ${groupId} stands at offset ${offset} of ${name}, which ends at ${end}. The topic was ` +
          "created again or lost data: reset the group's offsets with kafka-consumer-groups.sh",
      );
    }
    if (offset >= start) return;
    const act = start > this.position.offset ? 'read' : 'replay';
    const doubt =
      this.position.offset === 0 ? ', unless it read some before its offsets expired' : '';
    const message = `offsets ${offset} to ${start - 1} of ${name} expired before group ${groupId} could ${act} them${doubt}`;
    const gap = { ...input, offset, time: clock.now(), key: null, value: Buffer.alloc(0) };
    this.oldest = this.next = start;
    if (this.grant.consumer.optional) return;
    onAlert({ kind: 'records_expired', message });
    await this.commit(this.position, [
      toMessage(deadLetter(this.grant.consumer.topic, gap, message)),
    ]);
  }
}
