import type { ClickHouseClient } from '@clickhouse/client';
import { keyOf, type ClosedEpisode } from '../episodes/episode.js';
import type { ObservedInference, ObservedSignal, Reward } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { placedObservations, timelinessOf } from './belonging.js';

/** A policy's episodes that arrived from `since`, and before `until`. */
export interface Span {
  policy: string;
  since: number;
  until: number;
}

export const ALL_TIME = { since: 0, until: Date.parse('2262-01-01') };

/** A closed episode, put together again from the warehouse. */
export interface Recalled {
  newest: Reward;
  /** With its late events. Null if the warehouse lacks one of the inferences that counted. */
  episode: Omit<ClosedEpisode, 'definition'> | null;
  lateEvents: number;
}

const PAGE_EPISODES = 5000;

const inMilliseconds = (...columns: string[]): string =>
  `* REPLACE (${columns.map((name) => `toUnixTimestamp64Milli(${name}) AS ${name}`).join(', ')})`;

const IN_SPAN = `
  policy = {policy:String}
  AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})
  AND arrived_at < fromUnixTimestamp64Milli({until:Int64})`;

/** The view that rewards are read from, and a condition that narrows a page's observations. */
const BY_KEY = { view: 'episode_rewards', conversations: 'true' };

/** A short span's conversations lie all over the tables' key, so they are found by arrival. */
const BY_ARRIVAL = {
  view: 'rewards_by_arrival',
  conversations: `conversation_id IN (SELECT conversation_id FROM raw_rewards_by_arrival WHERE ${IN_SPAN})`,
};

const rewardsIn = (view: string): string => `
  SELECT 'reward' AS type, ${inMilliseconds('started_at', 'arrived_at', 'closed_at')}
  FROM (
    SELECT * FROM ${view}
    WHERE ${IN_SPAN}
      AND conversation_id >= {conversation:String}
      AND (conversation_id, episode_id) > ({conversation:String}, {episode:String})
    ORDER BY conversation_id, episode_id, revision DESC
    LIMIT 1 BY conversation_id, episode_id
    LIMIT {limit:UInt32}
  )`;

const IN_PAGE = 'conversation_id BETWEEN {first:String} AND {last:String}';

const observationsOf = (conversations: string): string => `
  SELECT ${inMilliseconds('at', 'arrived_at')}
  FROM (${placedObservations(`${IN_PAGE} AND ${conversations}`)})
  WHERE type != 'close'
    AND (conversation_id, belongs_to) IN (
      SELECT conversation_id, episode_id FROM raw_rewards WHERE ${IN_PAGE} AND ${IN_SPAN}
    )`;

type Row = Omit<ObservedInference, 'type'> &
  Omit<ObservedSignal, 'type' | 'signal'> & {
    type: 'inference' | ObservedSignal['signal'];
    belongs_to: string;
    placement: string;
    log_offset: number;
  };

/** Reads a span a page at a time, by the tables' own key, so that its size does not matter. */
export async function* recall(
  client: ClickHouseClient,
  span: Span,
  limit = PAGE_EPISODES,
  { view, conversations } = BY_KEY,
): AsyncGenerator<Recalled[]> {
  let after = { conversation: '', episode: '' };
  for (;;) {
    const rewards = await select<Reward>(client, rewardsIn(view), { ...span, ...after, limit });
    const last = rewards.at(-1);
    if (!last) return;
    const page = { first: rewards[0]!.conversation_id, last: last.conversation_id };
    const rows = new Map<string, Row[]>();
    const observations = observationsOf(conversations);
    for (const row of await select<Row>(client, observations, { ...span, ...page })) {
      const key = keyOf(row.conversation_id, row.belongs_to);
      if (!rows.get(key)?.push(row)) rows.set(key, [row]);
    }
    yield rewards.map((newest) =>
      assemble(newest, rows.get(keyOf(newest.conversation_id, newest.episode_id)) ?? []),
    );
    if (rewards.length < limit) return;
    after = { conversation: last.conversation_id, episode: last.episode_id };
  }
}

/** Intake waits while a page is priced, so a question that the console may ask takes short ones. */
const SHORT_PAGE_EPISODES = 1000;

/** As `recall`, for a span's newest `count` episodes and any that arrived with the oldest of them. */
export async function* recallNewest(
  client: ClickHouseClient,
  span: Span,
  count: number,
): AsyncGenerator<Recalled[]> {
  yield* recall(client, await recentSpan(client, span, count), SHORT_PAGE_EPISODES, BY_ARRIVAL);
}

function assemble(newest: Reward, rows: Row[]): Recalled {
  const episode: Recalled['episode'] = {
    conversationId: newest.conversation_id,
    episodeId: newest.episode_id,
    inferences: [],
    signals: [],
    closing: { time: newest.closed_at, reason: newest.close_reason },
  };
  let lateEvents = 0;
  for (const row of rows) {
    const timeliness = timelinessOf(row.placement, row.arrived_at, newest.closed_at);
    if (timeliness === 'orphaned') continue;
    if (timeliness === 'late') lateEvents++;
    // An episode's arrival decides its cohort, so it must stay what it was.
    const place = { time: newest.arrived_at, order: row.log_offset };
    if (row.type === 'inference') {
      episode.inferences.push({ ...place, observation: { ...row, type: 'observed_inference' } });
    } else {
      const observation = { ...row, type: 'observed_signal', signal: row.type } as const;
      episode.signals.push({ ...place, observation });
    }
  }
  const found = new Set(episode.inferences.map(({ observation }) => observation.id));
  return {
    newest,
    episode: newest.inference_ids.every((id) => found.has(id)) ? episode : null,
    lateEvents,
  };
}

/** The part of a span that holds its newest `count` episodes. */
export async function recentSpan(
  client: ClickHouseClient,
  span: Span,
  count: number,
): Promise<Span> {
  const [oldest] = await select<{ since: number }>(
    client,
    `SELECT toUnixTimestamp64Milli(arrived_at) AS since FROM raw_rewards
     WHERE ${IN_SPAN} AND revision = 0
     ORDER BY arrived_at DESC LIMIT 1 OFFSET {skip:UInt32}`,
    { ...span, skip: count - 1 },
  );
  return { ...span, ...oldest };
}
