import { decode, type Topic } from '../records/codec.js';
import type { Topics } from '../records/types.js';
import type { Log, Wait } from './log.js';
import { readOrDeadLetter } from './topics.js';

/** Reads one partition outside any group. It skips what is unreadable: the warehouse reports that. */
export class Follower<T extends Exclude<Topic, 'dead-letters'>> {
  constructor(
    private readonly log: Log,
    private readonly topic: T,
    private readonly partition: number,
    private offset: number,
    private readonly onRecord: (record: Topics[T]) => void,
  ) {}

  /** Reads to the end. With `wait`, it first waits that long for there to be something new. */
  async catchUp(wait?: Wait): Promise<void> {
    const { log, topic, partition } = this;
    let entries = await log.read(topic, partition, this.offset, wait);
    for (; entries.length > 0; entries = await log.read(topic, partition, this.offset)) {
      for (const entry of entries) {
        if (entry.offset < this.offset) continue; // A concurrent call got here first.
        this.offset = entry.offset + 1;
        const record = readOrDeadLetter(topic, entry, (bytes) => decode(topic, bytes));
        if (record.type !== 'dead_letter') this.onRecord(record);
      }
    }
  }
}
