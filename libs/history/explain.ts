import type { ClickHouseClient } from '@clickhouse/client';
import { idWithin } from '../access/ids.js';
import { InputError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { expectedHints, recordedHints } from '../hints/explained.js';
import type { InferenceHint } from '../hints/stored.js';
import type { Reward, RewardTerm } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { describeFate, type Batch, type Standing, type Training } from './fate.js';
import { timelineOf, type Moment } from './timeline.js';

/** A term that lifts or drops the sum to the minimum has no weight and no value. */
export interface TermExplained {
  term: string;
  weight: number | null;
  /** What the weight multiplied: the measure or, where it was not observed, the stated value. */
  value: number | null;
  observed: boolean;
  earned: number;
}

export interface Revision {
  revision: number;
  reward: number;
  reward_version: string;
  at: string;
  /** The newest when its batch was sealed. */
  in_batch: boolean;
}

/** The answer to `GET /v1/explain`. Times are ISO 8601. What a pending episode lacks is null. */
export interface Explanation extends Standing {
  conversation_id: string;
  episode_id: string;
  policy: string;
  /** The one that served it. */
  checkpoint: string;
  timeline: Moment[];
  closed_at: string | null;
  close_reason: string | null;
  reward: number | null;
  terms: TermExplained[];
  step_rewards: Record<string, number>;
  /** Oldest first. The reward and the terms above are those of the last. */
  revisions: Revision[];
  batch: Batch | null;
  /** Those in its batch. Until it has one, those that the policy's rules give it so far. */
  hints: InferenceHint[];
  /** In words: what it trained, or why nothing. */
  fate: string;
}

interface Wanted {
  episode_id: string;
  conversation_id?: string;
  /** Of the caller's key. Any other scope's episode is not found. */
  scope?: string;
}

interface Identity {
  conversation_id: string;
  episode_id: string;
  policy: string;
  checkpoint: string;
}

type Closed = Omit<Reward, 'closed_at'> & Standing & { closed_at: string; batch_id: string | null };

const THE_EPISODE =
  'conversation_id = {conversation_id:String} AND episode_id = {episode_id:String}';

export class NoSuchEpisode extends InputError {}

export async function explain(
  client: ClickHouseClient,
  wanted: Wanted,
  trainingOf: (policy: string) => Training | undefined,
): Promise<Explanation> {
  const identity = await identify(client, wanted);
  const ask = <Row>(query: string, more = {}): Promise<Row[]> =>
    select<Row>(client, query, { ...identity, ...more }, { date_time_output_format: 'iso' });

  // Its arrival, which `episodes` is ordered by, comes from the table that is ordered by its id.
  const newest = ask<Closed>(
    `SELECT * FROM episodes WHERE ${THE_EPISODE} AND (policy, arrived_at) IN (
       SELECT policy, arrived_at FROM raw_rewards WHERE ${THE_EPISODE}
     )`,
  );
  const all = ask<Omit<Revision, 'in_batch'>>(
    `SELECT revision, reward, reward_version, log_time AS at FROM raw_rewards FINAL
     WHERE ${THE_EPISODE} ORDER BY revision`,
  );
  const [[closed], revisions] = await Promise.all([newest, all]);
  const [definition] = await ask<{ terms: RewardTerm[] }>(
    'SELECT terms FROM reward_definitions WHERE reward_version = {version:String} LIMIT 1',
    { version: closed?.reward_version ?? '' },
  );
  const [batch = null] = await ask<Batch>(
    `SELECT batch_id, sealed_at, episodes, mean_reward, produced AS checkpoint, (
       SELECT groupArray(map('at', formatDateTime(at, '%FT%TZ'), 'type', type, 'reason', ifNull(reason, '')))
       FROM (
         SELECT * FROM checkpoint_events
         WHERE policy = {policy:String} AND checkpoint IN (
           SELECT produced FROM batches WHERE policy = {policy:String} AND batch_id = {batch:String}
         )
         ORDER BY position
       )
     ) AS checkpoint_events
     FROM batches WHERE policy = {policy:String} AND batch_id = {batch:String}`,
    { batch: closed?.batch_id ?? '' },
  );

  const sealed =
    batch && revisions.findLast(({ at, revision }) => revision === 0 || at <= batch.sealed_at);
  const standing: Standing = {
    status: closed?.status ?? 'pending',
    excluded_reason: closed?.excluded_reason ?? null,
  };
  const timeline = await timelineOf(client, identity, closed?.closed_at);
  const training = trainingOf(identity.policy);
  let hints: InferenceHint[] = [];
  if (batch) hints = await recordedHints(client, { ...identity, batch_id: batch.batch_id });
  else if (training?.hints && standing.status !== 'excluded') {
    const served = timeline.filter(({ type }) => type === 'inference').map(({ id }) => id);
    const inference_ids = closed?.inference_ids ?? served;
    hints = await expectedHints(client, { ...identity, inference_ids }, training.hints);
  }
  return {
    ...identity,
    checkpoint: closed?.checkpoint ?? identity.checkpoint,
    ...standing,
    timeline,
    closed_at: closed?.closed_at ?? null,
    close_reason: closed?.close_reason ?? null,
    reward: closed?.reward ?? null,
    terms: closed ? termsOf(closed, definition?.terms ?? []) : [],
    step_rewards: closed?.step_rewards ?? {},
    revisions: revisions.map((revision) => ({ ...revision, in_batch: revision === sealed })),
    batch,
    hints,
    fate: describeFate(standing, batch, training),
  };
}

/** An episode's id is unique only within its conversation. */
async function identify(
  client: ClickHouseClient,
  { episode_id: id, conversation_id: conversation, scope }: Wanted,
): Promise<Identity> {
  // FINAL merges all that it reads, so with no conversation given a plain scan first finds them.
  const within = (condition: string): string =>
    conversation === undefined
      ? `IN (SELECT conversation_id FROM raw_observations WHERE ${condition})`
      : 'IN ({conversation:String}, {confined:String})';
  const named = conversation ?? '';
  const confined = idWithin(scope, named);
  const find = (condition: string): Promise<Identity[]> =>
    select<Identity>(
      client,
      `SELECT conversation_id, episode_id,
              argMin(observed.policy, log_offset) AS policy,
              argMin(observed.checkpoint, log_offset) AS checkpoint
       FROM raw_observations AS observed FINAL
       WHERE type = 'inference' AND ${condition} AND conversation_id ${within(condition)}
         ${scope === undefined ? '' : 'AND scope = {scope:String}'}
       GROUP BY conversation_id, episode_id ORDER BY min(arrived_at) DESC, max(at) DESC LIMIT 6`,
      { id, conversation: named, confined, scope: scope ?? '' },
    );
  const some = (names: string[]): string =>
    names
      .slice(0, 5)
      .map((name) => JSON.stringify(name))
      .join(', ') + (names.length > 5 ? ' and more' : '');

  const matches = await find('episode_id = {id:String}');
  if (matches.length === 1) return matches[0]!;
  if (matches.length > 1) {
    const conversations = some(matches.map(({ conversation_id }) => conversation_id));
    throw new InputError(
      `several conversations have an episode ${quote(id)}; name one of ${conversations}`,
    );
  }
  const near = await find('(conversation_id = {id:String} OR id = {id:String})');
  const hint =
    near.length > 0
      ? `it is a conversation or an inference, of the episodes ${some(near.map(({ episode_id }) => episode_id))}`
      : 'an episode begins with an inference, and the views `episodes` and `inferences` list them';
  throw new NoSuchEpisode(`there is no episode ${quote(id)}: ${hint}`);
}

function termsOf({ terms, measures }: Closed, defined: RewardTerm[]): TermExplained[] {
  return Object.entries(terms).map(([term, earned]) => {
    const stated = defined.find(({ measure }) => measure === term);
    const value = measures[term] ?? stated?.missing ?? null;
    return { term, weight: stated?.weight ?? null, value, observed: term in measures, earned };
  });
}
