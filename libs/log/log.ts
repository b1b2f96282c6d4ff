import type { Topic } from '../records/codec.js';

export interface Message {
  topic: Topic;
  key: string | null;
  value: Buffer;
  /** Chosen by the key unless it is given. */
  partition?: number;
}

export interface Entry {
  partition: number;
  offset: number;
  /** When the log took it, in epoch milliseconds. */
  time: number;
  key: string | null;
  value: Buffer;
  /** The bytes as they lie on the log, where `value` was translated from another registry's. */
  original?: Buffer;
  /** Set when the log itself can tell that the entry is unusable, such as by its partition. */
  fault?: string;
}

export interface Extent {
  partition: number;
  /** The oldest offset that is still held. */
  start: number;
  /** The offset that the next entry will get. */
  end: number;
  /** Where the oldest open transaction begins, or else the end. Kafka gives it when asked. */
  stable?: number;
}

export interface Consumer {
  group: string;
  topic: Topic;
  /** It may miss entries: retention does not wait for it, and what expires unread is no fault. */
  optional?: boolean;
  /** It never reads back what it commits, so a commit may resolve just before readers see it. */
  blind?: boolean;
}

/** Where a group stands in a partition. */
export interface Position {
  /** The first offset that it has not processed. */
  offset: number;
  /** Where a new owner must begin reading to rebuild the group's state. */
  replayFrom: number;
}

export interface Wait {
  waitMs: number;
  signal?: AbortSignal;
}

/** The sole right to process one partition for a group, until `signal` aborts. */
export interface Claim {
  partition: number;
  /** As it stood when the claim was granted. */
  position: Position;
  signal: AbortSignal;
  /**
   * The next entries, beginning at `replayFrom`. None means that the partition has no more, not even
   * behind an open transaction.
   */
  poll(waitMs: number): Promise<Entry[]>;
  /** Moves the position and appends the output: both durably, or neither. */
  commit(position: { offset: number; replayFrom?: number }, output?: Message[]): Promise<void>;
}

/** The port to a partitioned, durable log. Services coordinate through nothing else. */
export interface Log {
  /**
   * Resolves once every message is durable. Those of one partition keep their order. An `InputError`
   * means that one of them is too large, and always will be.
   */
  append(messages: Message[]): Promise<void>;
  /** A bounded run of entries from `offset`, or from the oldest one held after it. */
  read(topic: Topic, partition: number, offset: number, wait?: Wait): Promise<Entry[]>;
  /**
   * Runs `work` on each partition that this process owns, until `signal` aborts. If one fails, the
   * others are ended and the error is thrown.
   */
  consume(
    consumer: Consumer,
    signal: AbortSignal,
    work: (claim: Claim) => Promise<void>,
  ): Promise<void>;
  extents(topic: Topic, withStable?: boolean): Promise<Extent[]>;
  position(consumer: Consumer, partition: number): Promise<Position>;
  /** The clock that stamps entries. */
  now(): number;
  close(): Promise<void>;
}
