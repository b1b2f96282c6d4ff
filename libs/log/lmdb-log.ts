import { EventEmitter } from 'node:events';
import { crc32 } from 'node:zlib';
import { open, type Database, type RootDatabase } from 'lmdb';
import { InputError } from '../errors/errors.js';
import type { Topic } from '../records/codec.js';
import { bundlesOf, entriesOf, sizeOf, type Bundle, type Chunk } from './lmdb-chunks.js';
import { killingOnExit } from './lmdb-exit.js';
import { failureOfWrite } from './lmdb-failure.js';
import type { Claim, Consumer, Entry, Extent, Log, Message, Position, Wait } from './log.js';
import { ALL_TOPICS, TOPICS } from './topics.js';

export interface LmdbLogOptions {
  folder: string;
  /** Fixed when the log is created. Left out, it is what the log has, or else 1. */
  partitions?: number;
  now?: () => number;
  /**
   * For another thread than the writer's. It reads for itself and sends each write to the writer's
   * `store`, since LMDB's one write lock would be held for as long as this thread was busy.
   */
  through?: (write: Write) => Promise<void>;
}

type GroupKey = [topic: Topic, partition: number, group: string];
type StoredPosition = Position & Pick<Consumer, 'optional'>;

/** What one transaction stores. It can be sent to another thread. */
export interface Write {
  runs: { topic: Topic; partition: number; bundles: Bundle[] }[];
  position?: [GroupKey, StoredPosition];
}

/** One read stops at whichever of these it reaches first, but always gives an entry. */
const READ_ENTRIES = 10_000;
const READ_BYTES = 8 * 1024 * 1024;

/** Schema ids mean something only within one registry. */
const REGISTRY = 'builtin';

interface Run {
  topic: Topic;
  partition: number;
  messages: Message[];
}

const placeOf = (topic: Topic, partition: number): string => `${topic}/${partition}`;

/** The log of one machine and one process. A write is visible only once it has been fsynced. */
export class LmdbLog implements Log {
  private readonly entries: Database<Chunk, [Topic, number, number]>;
  private readonly ends: Database<number, [Topic, number]>;
  private readonly positions: Database<StoredPosition, GroupKey>;
  private readonly appended = new EventEmitter().setMaxListeners(0);

  private constructor(
    private readonly root: RootDatabase,
    private readonly folder: string,
    private readonly partitions: number,
    readonly now: () => number,
    private readonly through?: LmdbLogOptions['through'],
  ) {
    this.entries = root.openDB({ name: 'entries' });
    this.ends = root.openDB({ name: 'ends' });
    this.positions = root.openDB({ name: 'positions' });
  }

  /** Told of the partitions that each write has added to, for another thread's `notice`. */
  onAppended?: (places: string[]) => void;

  static async open(options: LmdbLogOptions): Promise<LmdbLog> {
    const { folder, partitions, now = Date.now, through } = options;
    // Batching by turns makes a promise that nobody holds, so a failed commit would end the process.
    const writing = { overlappingSync: false, eventTurnBatching: false };
    const root = open({ path: folder, noSubdir: false, ...writing });
    const meta = root.openDB<{ partitions: number; registry: string }, string>({ name: 'meta' });
    if (!meta.doesExist('layout')) {
      await meta.put('layout', { partitions: partitions ?? 1, registry: REGISTRY });
    }
    const layout = meta.get('layout')!;
    if (partitions === undefined || partitions === layout.partitions) {
      return new LmdbLog(root, folder, layout.partitions, now, through);
    }
    await root.close();
    throw new InputError(
      `log.partitions is ${partitions}, but the log in ${folder} has ${layout.partitions}. ` +
        'A change would split conversations: restore the setting, or use a new data folder.',
    );
  }

  append(messages: Message[]): Promise<void> {
    return this.write(messages);
  }

  async read(topic: Topic, partition: number, offset: number, wait?: Wait): Promise<Entry[]> {
    const entries = this.readNow(topic, partition, offset);
    if (entries.length > 0 || !wait) return entries;
    await this.nextAppend(topic, partition, wait);
    return this.readNow(topic, partition, offset);
  }

  async consume(
    consumer: Consumer,
    stop: AbortSignal,
    work: (claim: Claim) => Promise<void>,
  ): Promise<void> {
    const failed = new AbortController();
    const runs = this.partitionsOf(consumer.topic).map(async (partition) => {
      try {
        await work(await this.claim(consumer, partition, AbortSignal.any([stop, failed.signal])));
      } catch (error) {
        failed.abort(error);
      }
    });
    await Promise.all(runs);
    failed.signal.throwIfAborted();
  }

  extents(topic: Topic): Promise<Extent[]> {
    return Promise.resolve(this.partitionsOf(topic).map((p) => this.extent(topic, p)));
  }

  position({ group, topic }: Consumer, partition: number): Promise<Position> {
    const { start } = this.extent(topic, partition);
    const stored = this.positions.get([topic, partition, group]);
    return Promise.resolve(stored ?? { offset: start, replayFrom: start });
  }

  /**
   * Deletes entries older than `retentionMs`, and says how many. It keeps whatever a group has yet
   * to read or would replay, so a long stop loses nothing.
   */
  async expire(retentionMs: number): Promise<number> {
    let total = 0;
    for (const topic of ALL_TOPICS.filter((name) => TOPICS[name].expires)) {
      for (const partition of this.partitionsOf(topic)) {
        let removed: number;
        do {
          removed = await this.transact(() =>
            this.removeSome(topic, partition, this.now() - retentionMs),
          );
          total += removed;
        } while (removed > 0);
      }
    }
    return total;
  }

  async store({ runs, position }: Write): Promise<void> {
    await this.transact(() => {
      const time = this.now();
      for (const { topic, partition, bundles } of runs) {
        let end = this.ends.get([topic, partition]) ?? 0;
        for (const bundle of bundles) {
          const chunk: Chunk = [time, ...bundle];
          end += sizeOf(chunk);
          this.entries.putSync([topic, partition, end - 1], chunk);
        }
        this.ends.putSync([topic, partition], end);
      }
      if (position) this.positions.putSync(...position);
    });
    const places = runs.map(({ topic, partition }) => placeOf(topic, partition));
    this.onAppended?.(places);
    this.notice(places);
  }

  /** Shows this thread what has been stored, and wakes those who wait for it. */
  notice(places: string[]): void {
    this.root.resetReadTxn();
    for (const place of places) this.appended.emit(place);
  }

  close(): Promise<void> {
    return this.root.close();
  }

  /** LMDB commits the concurrent writes together. A child transaction lets one of them fail alone. */
  private async transact<T>(work: () => T): Promise<T> {
    try {
      return await killingOnExit(this.root.childTransaction(work));
    } catch (error) {
      throw await failureOfWrite(error, this.folder);
    }
  }

  private async claim(
    { group, topic, optional }: Consumer,
    partition: number,
    signal: AbortSignal,
  ): Promise<Claim> {
    const position = await this.position({ group, topic }, partition);
    const commit: Claim['commit'] = ({ offset, replayFrom = offset }, output = []) =>
      this.write(output, [
        [topic, partition, group],
        { offset, replayFrom, ...(optional && { optional }) },
      ]);
    await commit(position); // From now on, retention waits for this group.
    let next = position.replayFrom;
    const poll = async (waitMs: number): Promise<Entry[]> => {
      const entries = await this.read(topic, partition, next, { waitMs, signal });
      next = (entries.at(-1)?.offset ?? next - 1) + 1;
      return entries;
    };
    return { partition, position, signal, poll, commit };
  }

  private async write(messages: Message[], position?: Write['position']): Promise<void> {
    const runs = this.byPartition(messages).map(({ messages, ...place }) => ({
      ...place,
      bundles: [...bundlesOf(messages)],
    }));
    await (this.through?.({ runs, position }) ?? this.store({ runs, position }));
  }

  private byPartition(messages: Message[]): Run[] {
    const runs = new Map<Topic, Run[]>();
    for (const message of messages) {
      const { topic, key, partition = this.partitionFor(topic, key) } = message;
      if (partition >= this.countOf(topic)) {
        throw new Error(`there is no partition ${topic}/${partition}`);
      }
      if (!runs.has(topic)) runs.set(topic, []);
      (runs.get(topic)![partition] ??= { topic, partition, messages: [] }).messages.push(message);
    }
    return [...runs.values()].flat();
  }

  private readNow(topic: Topic, partition: number, offset: number): Entry[] {
    const entries: Entry[] = [];
    let bytes = 0;
    for (const { key, value: chunk } of this.range(topic, partition, offset)) {
      for (const entry of entriesOf(chunk, partition, key[2])) {
        if (entry.offset < offset) continue;
        bytes += entry.value.length;
        if (entries.push(entry) >= READ_ENTRIES || bytes >= READ_BYTES) return entries;
      }
    }
    return entries;
  }

  private removeSome(topic: Topic, partition: number, before: number): number {
    const groups = this.positions.getRange({
      start: [topic, partition],
      end: [topic, partition + 1],
    });
    const needed = Math.min(
      ...groups.map(({ value }) => (value.optional ? Infinity : value.replayFrom)),
    );
    const expired: [Topic, number, number][] = [];
    let entries = 0;
    for (const { key, value } of this.range(topic, partition, 0)) {
      if (key[2] >= needed || value[0] >= before || entries >= READ_ENTRIES) break;
      expired.push(key);
      entries += sizeOf(value);
    }
    for (const key of expired) this.entries.removeSync(key);
    return entries;
  }

  private nextAppend(topic: Topic, partition: number, { waitMs, signal }: Wait): Promise<void> {
    const name = placeOf(topic, partition);
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.appended.off(name, wake);
        signal?.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, signal?.aborted ? 0 : waitMs);
      this.appended.on(name, wake);
      signal?.addEventListener('abort', wake);
    });
  }

  private range(
    topic: Topic,
    partition: number,
    offset: number,
  ): Iterable<{ key: [Topic, number, number]; value: Chunk }> {
    const [start, end] = [
      [topic, partition, offset],
      [topic, partition + 1],
    ];
    return this.entries.getRange({ start, end });
  }

  private extent(topic: Topic, partition: number): Extent {
    const end = this.ends.get([topic, partition]) ?? 0;
    const [oldest] = this.range(topic, partition, 0);
    return { partition, start: oldest ? oldest.key[2] + 1 - sizeOf(oldest.value) : end, end };
  }

  private countOf(topic: Topic): number {
    return TOPICS[topic].partitioned ? this.partitions : 1;
  }

  private partitionsOf(topic: Topic): number[] {
    return Array.from({ length: this.countOf(topic) }, (_, partition) => partition);
  }

  private partitionFor(topic: Topic, key: string | null): number {
    const count = this.countOf(topic);
    return count === 1 ? 0 : crc32(key ?? '') % count;
  }
}
