// What a policy's users have said of its answers, read from the warehouse.
import type { ClickHouseClient } from '@clickhouse/client';
import { IS_CONFIDENTIAL } from '../privacy/reasons.js';
import { OF_POLICY } from '../scopes/names.js';
import { select } from '../warehouse/select.js';
import { CANDIDATE_COLUMNS, candidateOfRow, type CandidateRow } from './candidates.js';
import { combine, featuresOf, type Vector } from './features.js';
import { JUDGEMENTS, readJudgements } from './judgements.js';
import { idOf, rewriteOf } from './labels.js';
import type { EpisodeId, Feedback, Rewrite, Shown } from './labels.js';
import type { TasteSettings } from './settings.js';

/** A policy's episodes that arrived from `since`. */
export interface Source {
  policy: string;
  since: number;
}

/** A long turn is read by its last inferences. */
const LAST_INFERENCES = 3;
/** Episodes are chosen among this many times as many of the newest. */
const CHOICE = 20;
const REWRITES = { most: 2000, bytes: 200_000 };

const TEACHING = `
  ${OF_POLICY} AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})
  AND source != 'synthetic' AND NOT ${IS_CONFIDENTIAL} AND NOT in_excluded_period
  AND ifNull(suggestion_outcome, '') NOT IN ('not_shown', 'superseded')`;

const LABELLED = '(suggestion_outcome IS NOT NULL OR edit_persistence IS NOT NULL)';

/** Each user's newest are taken in turn, so that neither a user nor a scope crowds the others out. */
const EPISODES = `
  SELECT * FROM (
    SELECT conversation_id, episode_id, ifNull(episodes.scope, '') AS scope, user_id, group_id,
      toUnixTimestamp64Milli(arrived_at) AS time, suggestion_outcome, edit_persistence,
      (conversation_id, episode_id) IN (
        SELECT arrayJoin([(conversation_id, winner), (loser_conversation, loser)]) FROM (${JUDGEMENTS})
      ) AS is_judged
    FROM episodes
    WHERE ${TEACHING} AND (${LABELLED} OR group_id IS NOT NULL OR is_judged)
    ORDER BY is_judged DESC, arrived_at DESC LIMIT {among:UInt32}
  )
  ORDER BY is_judged DESC,
    row_number() OVER (PARTITION BY scope, user_id ORDER BY time DESC, conversation_id, episode_id),
    time DESC, conversation_id, episode_id
  LIMIT {most:UInt32}`;

const INFERENCES = `
  SELECT conversation_id, episode_id, ${CANDIDATE_COLUMNS},
    if(parent_id IS NULL AND prompt_text != '', toString(cityHash64(prompt_text)), NULL) AS prompt
  FROM sent_inferences
  WHERE (conversation_id, episode_id) IN (SELECT conversation_id, episode_id FROM (${EPISODES}))
    AND NOT private AND source != 'synthetic'
  ORDER BY at DESC, sequence DESC, id LIMIT ${LAST_INFERENCES} BY conversation_id, episode_id`;

/** The last check of each edit, where the edit was not kept whole. */
const CHECKS = `
  SELECT conversation_id, id, episode_id FROM (
    SELECT conversation_id, id, episode_id, value, arrived_at FROM signals
    WHERE type = 'edit_check' AND NOT late AND NOT orphaned
      AND conversation_id IN (SELECT conversation_id FROM (${EPISODES}) WHERE edit_persistence < 1)
    ORDER BY at DESC, arrived_at DESC LIMIT 1 BY conversation_id, refers_to
  )
  WHERE value < 1 ORDER BY arrived_at DESC, conversation_id, id LIMIT ${REWRITES.most}`;

const REWRITTEN = `
  SELECT conversation_id, episode_id, body
  FROM (
    SELECT conversation_id, id, body FROM signal_bodies
    WHERE (conversation_id, id) IN (SELECT conversation_id, id FROM (${CHECKS}))
      AND length(body) <= ${REWRITES.bytes}
  ) AS bodies
  JOIN (${CHECKS}) AS checks USING (conversation_id, id)`;

export async function readFeedback(
  client: ClickHouseClient,
  source: Source,
  { max_episodes, use_confidence }: TasteSettings,
): Promise<Feedback> {
  const query_params = { ...source, most: max_episodes, among: CHOICE * max_episodes };
  /** Text is let go of as it comes. */
  async function* rowsOf<Row>(query: string): AsyncGenerator<Row> {
    const result = await client.query({ query, query_params, format: 'JSONEachRow' });
    for await (const rows of result.stream()) for (const row of rows) yield row.json<Row>();
  }

  const closed = await select<Omit<Shown, 'vector' | 'prompt'>>(client, EPISODES, query_params);
  const answers = new Map<string, { prompt: string | null; vectors: Vector[] }>();
  for await (const row of rowsOf<EpisodeId & CandidateRow & Pick<Shown, 'prompt'>>(INFERENCES)) {
    const vector = featuresOf({
      ...candidateOfRow(row),
      ...(!use_confidence && { confidence: null }),
    });
    const vectors = answers.get(idOf(row))?.vectors ?? [];
    if (vector) answers.set(idOf(row), { prompt: row.prompt, vectors: [...vectors, vector] });
  }
  const episodes = closed.flatMap((episode) => {
    const answer = answers.get(idOf(episode));
    if (!answer) return [];
    const { prompt, vectors } = answer;
    return { ...episode, prompt, vector: combine(vectors.map((one) => [one, 1 / vectors.length])) };
  });

  const rewrites: Rewrite[] = [];
  if (closed.some(({ edit_persistence }) => (edit_persistence ?? 1) < 1)) {
    for await (const { body, ...episode } of rowsOf<EpisodeId & { body: string }>(REWRITTEN)) {
      const rewrite = rewriteOf(JSON.parse(body) as Parameters<typeof rewriteOf>[0]);
      if (rewrite) rewrites.push({ ...episode, ...rewrite });
    }
  }
  return { episodes, rewrites, judgements: await readJudgements(client, source.since) };
}

export interface News {
  labels: number;
  judgements: number;
  /** When the last of them came. */
  until: number;
}

/** What has come `after` a time. */
export async function readNews(
  client: ClickHouseClient,
  source: Source,
  after: number,
): Promise<News> {
  const [closed] = await select<Omit<News, 'judgements'>>(
    client,
    `SELECT count() AS labels, toUnixTimestamp64Milli(max(closed_at)) AS until FROM episodes
     WHERE ${TEACHING} AND ${LABELLED} AND closed_at > fromUnixTimestamp64Milli({after:Int64})`,
    { ...source, after },
  );
  const [judged] = await select<Omit<News, 'labels'>>(
    client,
    `SELECT count() AS judgements, max(time) AS until FROM (${JUDGEMENTS})
     WHERE (conversation_id, winner) IN (
       SELECT conversation_id, episode_id FROM raw_rewards
       WHERE ${OF_POLICY} AND conversation_id IN (SELECT conversation_id FROM (${JUDGEMENTS}))
     )`,
    { policy: source.policy, since: Math.max(source.since, after + 1) },
  );
  return { ...closed!, ...judged!, until: Math.max(after, closed!.until, judged!.until) };
}
