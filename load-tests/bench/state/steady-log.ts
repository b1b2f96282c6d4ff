// A log of observations in which a given number of episodes is open at any time.
import { join } from 'node:path';
import { loadConfig } from '../../../libs/config/load.js';
import { parseEvent } from '../../../libs/events/input.js';
import { LmdbLog } from '../../../libs/log/lmdb-log.js';
import { toMessage } from '../../../libs/log/topics.js';
import { seededRandom } from '../../../libs/model/random.js';
import { decode, type AnyRecord } from '../../../libs/records/codec.js';
import { definePolicy } from '../../../libs/rewards/policy.js';
import { observe } from '../../../libs/scoring/observe.js';
import { check } from '../benchmark.js';
import { idOf } from '../tokens.js';

/** Episodes that share a tick, and so an instant. */
export const BATCH = 100;
export const EVENTS_PER_EPISODE = 2;

const config = loadConfig({ flags: {} });
const DEFINITION = definePolicy('tab', config.policies);
const EPOCH = Date.parse('2026-01-01');

export class SteadyLog {
  private readonly random = seededRandom('state');
  /** What each episode earns, in order of arrival. */
  private readonly rewards: number[] = [];

  constructor(
    private readonly folder: string,
    private readonly open: number,
  ) {}

  /** Appends completions, each with its outcome, and gives the log's end. */
  append(episodes: number): Promise<number> {
    return this.withLog(async (log) => {
      for (let left = episodes; left > 0; left -= 50 * BATCH) {
        const batches = Array.from({ length: Math.min(50, left / BATCH) }, () => this.batch());
        await log.append(batches.flat().map((record) => toMessage(record, 0)));
      }
      return (await log.extents('observations'))[0]!.end;
    });
  }

  /** Throws unless all but the newest episodes have their reward, once and in order. */
  verify(): Promise<void> {
    return this.withLog(async (log) => {
      let count = 0;
      for (let entries; (entries = await log.read('rewards', 0, count)).length > 0;) {
        for (const { value } of entries) {
          check(
            decode('rewards', value).reward === this.rewards[count++],
            `reward ${count} is off`,
          );
        }
      }
      const expected = this.rewards.length - this.open;
      check(count === expected, `${count} rewards in place of ${expected}`);
    });
  }

  private batch(): AnyRecord[] {
    const { random } = this;
    const time = EPOCH + Math.floor((this.rewards.length * DEFINITION.window_ms) / this.open);
    const limits = { early_wait_ms: DEFINITION.window_ms, dedup_horizon_ms: config.dedup_horizon };
    const records: AnyRecord[] = [{ type: 'tick', time, ...limits }, DEFINITION];
    for (let index = 0; index < BATCH; index++) {
      const [conversation_id, episode_id] = [idOf(random), idOf(random)];
      const isAccepted = random() < 0.3;
      this.rewards.push(isAccepted ? 0.75 : -0.25);
      const inference = parseEvent({
        type: 'inference',
        id: idOf(random),
        conversation_id,
        episode_id,
        user_id: `user-${Math.floor(1e5 * random())}`,
        policy: 'tab',
        checkpoint: 'base',
        latency_ms: 300 * random(),
      });
      const outcome = isAccepted ? 'accepted' : 'rejected';
      const id = idOf(random);
      const signal = parseEvent({ type: 'suggestion', id, conversation_id, episode_id, outcome });
      records.push(...[inference, signal].map((event) => observe(event, time, () => null)));
    }
    return records;
  }

  private async withLog<T>(work: (log: LmdbLog) => Promise<T>): Promise<T> {
    const log = await LmdbLog.open({ folder: join(this.folder, 'data', 'log') });
    return work(log).finally(() => log.close());
  }
}
