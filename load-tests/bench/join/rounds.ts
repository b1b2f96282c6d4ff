// One round's observations, and what a join must make of them.
import { completeConfig, configSchema } from '../../../libs/config/config.js';
import { partitionOfKey } from '../../../libs/log/kafka/murmur2.js';
import { DEFAULT_PARTITIONS } from '../../../libs/log/kafka/topic-specs.js';
import type { Message } from '../../../libs/log/log.js';
import { toMessage } from '../../../libs/log/topics.js';
import { seededRandom } from '../../../libs/model/random.js';
import { encode } from '../../../libs/records/codec.js';
import { definePolicy } from '../../../libs/rewards/policy.js';
import { idOf } from '../tokens.js';
import { agentEpisode, tabEpisode, type Observed } from './episodes.js';

const MINUTE = 60_000;
const EPOCH = Date.UTC(2026, 0, 1);

/** Of the log's time. Episodes begin in the first part, and all have closed by the end. */
const [ROUND_MS, BEGINNINGS_MS] = [30 * MINUTE, 20 * MINUTE];
/** Two rounds, so that a measured round forgets as many ids as it learns. */
export const HORIZON_MS = 2 * ROUND_MS;

const EPISODES_PER_CONVERSATION = 10;
const AGENT_SHARE = 0.1;
const DUPLICATE_SHARE = 0.02;
/** The scorer leads each of its batches with a tick and the definitions. */
const SCORER_BATCH = 500;

const { policies } = completeConfig(
  configSchema.parse({ policies: { default: { window: '5m', max_age: '20m' } } }),
);
const [AGENT, TAB] = [definePolicy('default', policies), definePolicy('tab', policies)];

export interface Round {
  /** Inferences and signals, with their duplicates. */
  events: number;
  messages: Message[];
  /** Each reward and placement, encoded, as a string of its bytes. */
  expected: Set<string>;
}

export function roundOf(index: number, episodes: number): Round {
  const random = seededRandom('join', index);
  const begins = EPOCH + index * ROUND_MS;
  const partitions = Array.from({ length: DEFAULT_PARTITIONS }, (): Observed[] => []);
  const expected = new Set<string>();
  for (let made = 0; made < episodes; made += EPISODES_PER_CONVERSATION) {
    const [conversation_id, user_id] = [idOf(random), idOf(random)];
    const [tell, definition] = random() < AGENT_SHARE ? [agentEpisode, AGENT] : [tabEpisode, TAB];
    const arrivals = partitions[partitionOfKey(Buffer.from(conversation_id), partitions.length)]!;
    for (let turn = 0; turn < EPISODES_PER_CONVERSATION; turn++) {
      const time = begins + 1000 + Math.floor(BEGINNINGS_MS * random());
      const { events, outcomes } = tell({ conversation_id, user_id, definition, time, random });
      for (const outcome of outcomes) expected.add(encode(outcome).toString('latin1'));
      for (const event of events) {
        arrivals.push(event);
        if (random() < DUPLICATE_SHARE) {
          arrivals.push({ ...event, arrived_at: event.arrived_at + 2000 });
        }
      }
    }
  }
  const messages = partitions.flatMap((arrivals, at) => asScored(arrivals, at, begins + ROUND_MS));
  return { events: partitions.flat().length, messages, expected };
}

function asScored(arrivals: Observed[], partition: number, ends: number): Message[] {
  const limits = { early_wait_ms: AGENT.window_ms, dedup_horizon_ms: HORIZON_MS };
  const tick = (time: number) => ({ type: 'tick', time, ...limits }) as const;
  const records = arrivals
    .sort((a, b) => a.arrived_at - b.arrived_at)
    .flatMap((event, at) =>
      at % SCORER_BATCH === 0 ? [tick(event.arrived_at), AGENT, TAB, event] : [event],
    );
  return [...records, tick(ends)].map((record) => toMessage(record, partition));
}
