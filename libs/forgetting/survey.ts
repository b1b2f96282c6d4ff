import type { ClickHouseClient } from '@clickhouse/client';
import type { ForgottenBatch } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { hashSql } from './hashes.js';
import { hashesIn } from './letters.js';
import { findMemories } from './memories.js';

/** What the warehouse holds of a subject. */
export interface Survey {
  /** As hashes. */
  conversations: string[];
  /** How many they lie in. */
  scopes: number;
  episodes: number;
  inferences: number;
  signals: number;
  hints: number;
  dead_letters: number;
  /** The ids of those that it may have taught. */
  conventions: string[];
  /** The policies whose reward models it may have taught. */
  reward_models: string[];
  batches: ForgottenBatch[];
}

/** Each may hold a conversation that the others lack, since retention treats them differently. */
export const NAMING = ['raw_inferences', 'raw_signals', 'raw_observations', 'raw_rewards'];

const IS_SUBJECT = '= {subject:String}';
const UNTIL = 'fromUnixTimestamp64Milli({until:Int64})';
const MINE = 'conversation_id IN (SELECT arrayJoin(mine))';
const CONFIGURED = `splitByChar('@', policy)[1]`;

/** Users and scopes are few, so each is hashed once. */
const conversationsIn = (table: string): string => {
  const names = (kind: 'user' | 'scope', column: string): string => `${column} IN (
    SELECT name FROM (SELECT ${column} AS name FROM ${table} GROUP BY name HAVING ${hashSql(kind, `any(${column})`)} ${IS_SUBJECT}))`;
  return `
    SELECT conversation_id FROM ${table}
    WHERE log_time <= ${UNTIL}
      AND (${names('user', 'user_id')} OR ${names('scope', 'scope')})
    UNION ALL
    SELECT conversation_id FROM ${table} WHERE ${hashSql('conversation', 'conversation_id')} ${IS_SUBJECT}`;
};

/** `episodes` names no batch that failed, but the file of one still holds its cohort. */
const BATCHES = `
  SELECT episode.policy AS policy, cohort.batch_id AS batch_id, count() AS episodes
  FROM (SELECT * FROM episodes_by_conversation WHERE ${MINE}) AS episode
  ASOF JOIN batches AS cohort ON episode.policy = cohort.policy AND episode.arrived_at < cohort.arrived_until
  WHERE episode.batch_id IS NOT NULL OR (
    cohort.produced IS NULL AND episode.excluded_reason IN ('training_failed', 'excluded_period')
    AND episode.arrived_at >= cohort.arrived_from AND has(cohort.served_by, episode.checkpoint))
  GROUP BY policy, batch_id ORDER BY policy, batch_id`;

/** A forgotten scope may come back, and what it teaches then is not part of the request. */
const ofScopeBy = (time: string): string =>
  `(${hashSql('scope', 'scope')} ${IS_SUBJECT} AND ${time} <= ${UNTIL})`;

/** A convention names only a few of its episodes. If it had more, any earlier one of its scope may be one. */
const CONVENTIONS = `
  SELECT id FROM conventions AS learned
  LEFT JOIN (
    SELECT ${CONFIGURED} AS parent, assumeNotNull(scope) AS place, toNullable(min(arrived_at)) AS first
    FROM raw_rewards WHERE ${MINE} AND edit_persistence IS NOT NULL GROUP BY parent, place
  ) AS checked ON learned.policy = parent AND learned.scope = place
  WHERE ${ofScopeBy('derived_at')}
    OR (corrected > length(examples) AND first <= derived_at)
    OR id IN (
      SELECT id FROM (SELECT id, arrayJoin(examples).1 AS conversation_id FROM raw_conventions) WHERE ${MINE})`;

/** Every scope's part of a model rests on the pooled one, so a model goes whole. */
const REWARD_MODELS = `
  SELECT DISTINCT policy FROM raw_taste_models
  LEFT JOIN (
    SELECT ${CONFIGURED} AS parent, toNullable(min(closed_at)) AS first
    FROM raw_rewards WHERE ${MINE} GROUP BY parent
  ) AS closed ON policy = parent
  WHERE first <= log_time OR ${ofScopeBy('log_time')}`;

const count = (table: string, identity: string): string =>
  `(SELECT uniqExact(conversation_id, ${identity}) FROM ${table} WHERE ${MINE})`;

const SURVEY = `
  WITH (SELECT groupUniqArray(conversation_id) FROM (${NAMING.map(conversationsIn).join(' UNION ALL ')})) AS mine
  SELECT
    (SELECT groupArray(${hashSql('conversation', 'id')}) FROM (SELECT arrayJoin(mine) AS id)) AS conversations,
    (SELECT uniqExact(conversation_id, ifNull(episode_id, '')) FROM (
      SELECT conversation_id, episode_id FROM raw_observations WHERE ${MINE} AND type = 'inference'
      UNION ALL SELECT conversation_id, episode_id FROM raw_rewards WHERE ${MINE})) AS episode_count,
    (SELECT uniqExact(scope) FROM raw_inferences WHERE ${MINE}) AS scopes,
    ${count('raw_inferences', 'id')} AS inferences,
    ${count('raw_signals', 'id')} AS signals,
    ${count('raw_hints', 'inference_id')} AS hints,
    (SELECT groupArray(id) FROM (${CONVENTIONS})) AS convention_ids,
    (SELECT groupArray(policy) FROM (${REWARD_MODELS})) AS reward_models,
    (SELECT groupArray((policy, batch_id, episodes)) FROM (${BATCHES})) AS batch_rows`;

/** A column named after a view would hide it. */
type Row = Omit<Survey, 'episodes' | 'conventions' | 'batches' | 'dead_letters'> & {
  episode_count: number;
  convention_ids: string[];
  batch_rows: [string, string, number][];
};

/** A conversation is the subject's if any of its events that arrived by `until` names the subject. */
export async function survey(
  client: ClickHouseClient,
  subject: string,
  until: number,
): Promise<Survey> {
  const [row] = await select<Row>(client, SURVEY, { subject, until });
  const { episode_count: episodes, convention_ids: conventions, batch_rows, ...found } = row!;
  const hashes = new Set([subject, ...found.conversations]);
  const letters = await findMemories(
    client,
    'raw_dead_letters',
    (letter) => letter.type === 'dead_letter' && hashesIn(letter).some((hash) => hashes.has(hash)),
  );
  const batches = batch_rows.map(([policy, batch_id, episodes]) => ({
    policy,
    batch_id,
    episodes,
  }));
  return { ...found, episodes, dead_letters: letters.length, conventions, batches };
}
