import { pino } from 'pino';
import type { Config, ConfigInput } from '../libs/config/config.js';
import { loadConfig } from '../libs/config/load.js';
import { parseEvent, type EventInput } from '../libs/events/input.js';
import { FollowUpClassifier } from '../libs/follow-ups/classifier.js';
import { tombstonesOf } from '../libs/forgetting/tombstones.js';
import { REWARDER, SCORER, WAREHOUSE } from '../libs/log/lag.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import type { Claim, Consumer } from '../libs/log/log.js';
import { toMessage } from '../libs/log/topics.js';
import { decode, type Topic } from '../libs/records/codec.js';
import type { Placement, Topics } from '../libs/records/types.js';
import { rewardPartition } from '../libs/rewards/rewarding.js';
import { scorePartition } from '../libs/scoring/scoring.js';
import { copyPartition } from '../libs/warehouse/copying.js';
import type { Warehouse } from '../libs/warehouse/warehouse.js';
import { scratchFolder } from './scratch.js';

export const EPOCH = Date.UTC(2030, 0, 1);

const smallClassifier = new FollowUpClassifier(
  { classifier: 'small', wait: '30s' },
  pino({ level: 'silent' }),
);

/** Ends a stage after `entries` entries, and either before or after it commits them. */
export interface Crash {
  entries: number;
  committed: boolean;
}

/**
 * The real scorer and rewarder on a real log, with the test supplying the time. Each step starts
 * its stage from nothing, so every step is also a restart.
 */
export class SteppedPipeline {
  /** Milliseconds since `EPOCH`. */
  time = 0;
  log!: LmdbLog;
  config!: Config;
  followUps = smallClassifier;
  /** Runs between a poll and its answer, as a stall of the process would. */
  afterPoll?: () => Promise<void>;

  static async open(flags: ConfigInput = {}): Promise<SteppedPipeline> {
    const pipeline = new SteppedPipeline();
    pipeline.config = loadConfig({ flags });
    const { partitions } = pipeline.config.log;
    const now = () => EPOCH + pipeline.time;
    pipeline.log = await LmdbLog.open({ folder: scratchFolder(), partitions, now });
    return pipeline;
  }

  async send(time: number, ...events: EventInput[]): Promise<void> {
    this.time = time;
    await this.log.append(events.map((event) => toMessage(parseEvent(event))));
  }

  score(crash?: Crash): Promise<void> {
    const scoring = { config: this.config, followUps: this.followUps };
    return this.step(SCORER, (claim) => scorePartition(claim, scoring, this.log.now), crash);
  }

  reward(crash?: Crash): Promise<void> {
    return this.step(REWARDER, rewardPartition, crash);
  }

  async copy(warehouse: Warehouse, crash?: Crash): Promise<void> {
    for (const consumer of WAREHOUSE) {
      // Ending the stage with its commit spares the wait that follows an insert.
      const once = crash ?? { entries: Infinity, committed: true };
      await this.step(
        consumer,
        (claim) => copyPartition(consumer.topic, claim, warehouse, tombstonesOf(this.log)),
        once,
      );
    }
  }

  async runUntil(time: number): Promise<void> {
    this.time = time;
    await this.score();
    await this.reward();
  }

  async records<T extends Topic>(topic: T): Promise<Topics[T][]> {
    const records: Topics[T][] = [];
    for (const { partition } of await this.log.extents(topic)) {
      const entries = await this.log.read(topic, partition, 0);
      records.push(...entries.map(({ value }) => decode(topic, value)));
    }
    return records;
  }

  async placements(): Promise<Placement[]> {
    return (await this.records('placements')).filter((record) => record.type === 'placement');
  }

  private step(consumer: Consumer, work: (claim: Claim) => Promise<void>, crash?: Crash) {
    return this.log.consume(consumer, new AbortController().signal, (claim) => {
      const stop = new AbortController();
      return work({
        ...claim,
        signal: stop.signal,
        poll: async () => {
          const entries = await claim.poll(0);
          await this.afterPoll?.();
          if (crash || entries.length === 0) stop.abort();
          const limit = claim.position.offset + (crash?.entries ?? Infinity);
          return entries.filter(({ offset }) => offset < limit);
        },
        commit: (position, output) =>
          crash?.committed === false ? Promise.resolve() : claim.commit(position, output),
      });
    });
  }
}
