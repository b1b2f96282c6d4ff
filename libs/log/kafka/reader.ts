import { pause } from '../../processes/pause.js';
import type { Wait } from '../log.js';
import type { KafkaRecord } from './batch-format.js';
import type { Cluster, Patience, TopicPartition } from './cluster.js';
import { isAnswer } from './failures.js';
import { fetchRequest } from './fetch.js';
import { extentOf } from './offsets.js';
import { committedRecords, type Run } from './record-batches.js';
import { within } from './waiting.js';

const LONG_POLL_MS = 5000;

/** An offset past the end cannot be long-polled, so it is looked at this often. */
const PAST_THE_END_MS = 250;

export interface Page extends Run {
  highWatermark: number;
  lastStable: number;
}

/** Fetches committed records, in no group. Those who wait at one offset share one long poll. */
export class Reader {
  private readonly longPolls = new Map<string, Promise<Page | undefined>>();

  constructor(private readonly cluster: Cluster) {}

  /** The records from `offset`, or from the oldest one held after it. An abort gives none. */
  async read(at: TopicPartition, offset: number, wait?: Wait): Promise<KafkaRecord[]> {
    const { waitMs = 0, signal } = wait ?? {};
    const deadline = performance.now() + waitMs;
    let waited: Page | undefined;
    while (!signal?.aborted) {
      const page = waited ?? (await within(this.fetchHeld(at, offset), Infinity, signal));
      if (!page) break;
      if (page.records.length > 0) return page.records;
      [offset, waited] = [page.next, undefined];
      if (offset < page.lastStable) continue;
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) break;
      if (offset <= page.highWatermark) waited = await this.nextPage(at, offset, leftMs, signal);
      else await pause(Math.min(leftMs, PAST_THE_END_MS), signal ?? this.cluster.closed);
    }
    return [];
  }

  /** All of a small partition. */
  async readAll(at: TopicPartition): Promise<KafkaRecord[]> {
    const all: KafkaRecord[] = [];
    for (;;) {
      const records = await this.read(at, (all.at(-1)?.offset ?? -1) + 1);
      if (records.length === 0) return all;
      for (const record of records) all.push(record);
    }
  }

  /** What the partition holds from `offset`, as the broker says after this call began. */
  fetch(at: TopicPartition, offset: number, patience?: Patience): Promise<Page> {
    return this.page(at, offset, 0, patience);
  }

  /** The page at `offset` once there is one. Undefined says nothing: the caller must fetch. */
  async nextPage(
    at: TopicPartition,
    offset: number,
    waitMs: number,
    signal?: AbortSignal,
  ): Promise<Page | undefined> {
    const deadline = performance.now() + waitMs;
    for (let leftMs = waitMs; leftMs > 0; leftMs = deadline - performance.now()) {
      const page = await within(this.longPoll(at, offset), leftMs, signal);
      if (!page || page.next > offset) return page;
    }
    return undefined;
  }

  /** Undefined if it failed. */
  private longPoll(at: TopicPartition, offset: number): Promise<Page | undefined> {
    const name = `${at.topic}/${at.partition}@${offset}`;
    let poll = this.longPolls.get(name);
    if (!poll) {
      poll = this.page(at, offset, LONG_POLL_MS, { withinMs: 2 * LONG_POLL_MS })
        .catch(() => undefined)
        .finally(() => this.longPolls.delete(name));
      this.longPolls.set(name, poll);
    }
    return poll;
  }

  /** Like `fetch`, but an offset outside the partition gives an empty page that says where to go. */
  private async fetchHeld(at: TopicPartition, offset: number): Promise<Page> {
    try {
      return await this.fetch(at, offset);
    } catch (error) {
      if (!isAnswer(error, 'OFFSET_OUT_OF_RANGE')) throw error;
      const { start, end } = await extentOf(this.cluster, at);
      return { records: [], next: Math.max(offset, start), highWatermark: end, lastStable: end };
    }
  }

  private async page(
    at: TopicPartition,
    offset: number,
    holdMs: number,
    patience?: Patience,
  ): Promise<Page> {
    const request = fetchRequest(at, offset, holdMs);
    const { batches, aborted, highWatermark, lastStable } = await this.cluster.send(
      at,
      request,
      patience,
    );
    return { ...(await committedRecords(batches, offset, aborted)), highWatermark, lastStable };
  }
}
