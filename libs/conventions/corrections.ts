import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClickHouseClient } from '@clickhouse/client';
import { IS_CONFIDENTIAL } from '../privacy/reasons.js';
import type { EditCheck } from '../records/types.js';
import { select } from '../warehouse/select.js';
import { COHORT, type Cohort } from './cohort.js';
import type { Taught } from './deriving/derive.js';
import { lessonOf, type Lesson } from './deriving/lesson.js';

/** Of a scope, the newest. */
const MOST_EPISODES = 300;
const MOST_EDITS = 8;
/** Of a check's three texts together. */
const MOST_BYTES = 512 * 1024;
const EPISODES_PER_QUERY = 16;
const CACHE_BYTES = 64 * 2 ** 20;

type Episode = Omit<Taught, 'lessons'>;

/**
 * Reads what people made of a scope's edits. The warehouse says which episodes count, so one that is
 * removed there teaches no more. Each is read and compared once, while the cache has room for it.
 */
export class Corrections {
  /** The least recently used first. */
  private readonly cache = new Map<string, Lesson[]>();
  private bytes = 0;

  async of(
    client: ClickHouseClient,
    cohort: Cohort,
    scope: string,
    signal: AbortSignal,
  ): Promise<Taught[]> {
    const episodes = await select<Episode>(
      client,
      `SELECT conversation_id, episode_id, user_id FROM rewards_by_arrival
       WHERE ${COHORT} AND scope = {scope:String} AND edit_persistence IS NOT NULL
         AND NOT ${IS_CONFIDENTIAL}
       ORDER BY arrived_at DESC, conversation_id, episode_id LIMIT ${MOST_EPISODES}`,
      { ...cohort, scope },
    );
    const keyOf = (one: Omit<Episode, 'user_id'>): string =>
      JSON.stringify([scope, one.conversation_id, one.episode_id]);
    const lessons = new Map(episodes.map((one) => [keyOf(one), this.cache.get(keyOf(one))]));
    const unread = episodes.filter((one) => !lessons.get(keyOf(one)));
    for (let at = 0; at < unread.length; at += EPISODES_PER_QUERY) {
      const page = unread.slice(at, at + EPISODES_PER_QUERY);
      for (const episode of page) lessons.set(keyOf(episode), []);
      for (const check of await readChecks(client, scope, page)) {
        // A gateway may share this thread.
        await nextTurn(undefined, { signal });
        const { before, after, current } = JSON.parse(check.body) as EditCheck;
        if (after === null || current === null) continue;
        const lesson = lessonOf(check.path, { before, after, current });
        if (lesson) lessons.get(keyOf(check))!.push(lesson);
      }
    }
    for (const [key, own] of lessons) this.keep(key, own!);
    return episodes.map((episode) => ({ ...episode, lessons: lessons.get(keyOf(episode))! }));
  }

  private keep(key: string, lessons: Lesson[]): void {
    if (!this.cache.delete(key)) this.bytes += sizeOf(key, lessons);
    this.cache.set(key, lessons);
    for (const [oldest, own] of this.cache) {
      if (this.bytes <= CACHE_BYTES) return;
      this.cache.delete(oldest);
      this.bytes -= sizeOf(oldest, own);
    }
  }
}

function sizeOf(key: string, lessons: Lesson[]): number {
  return lessons.reduce(
    (bytes, { sites, changes }) => bytes + 200 + sites.length + 200 * changes.length,
    100 + key.length,
  );
}

interface Check extends Omit<Episode, 'user_id'> {
  path: string;
  body: string;
}

/** The last check of each edit that came in time. An event that names another scope is passed over. */
function readChecks(client: ClickHouseClient, scope: string, page: Episode[]): Promise<Check[]> {
  const inPage = 'conversation_id IN {conversations:Array(String)}';
  const inScope = 'ifNull(scope, {scope:String}) = {scope:String}';
  return select<Check>(
    client,
    `WITH latest AS (
       SELECT conversation_id, id, assumeNotNull(episode) AS episode_id, assumeNotNull(refers_to) AS edit_id
       FROM (
         SELECT conversation_id, id, refers_to, coalesce(seen.episode_id, placed.episode_id) AS episode
         FROM (SELECT * FROM raw_observations FINAL WHERE ${inPage} AND type = 'edit_check') AS seen
         LEFT JOIN (SELECT * FROM raw_placements FINAL WHERE ${inPage}) AS placed USING (conversation_id, id)
         WHERE placed.outcome NOT IN ('late', 'orphaned') AND has(
           arrayZip({conversations:Array(String)}, {episodes:Array(String)}),
           (conversation_id, ifNull(episode, '')))
         ORDER BY seen.at DESC, seen.log_offset DESC LIMIT 1 BY conversation_id, refers_to
       )
       ORDER BY conversation_id, edit_id LIMIT ${MOST_EDITS} BY conversation_id, episode_id
     )
     SELECT checks.conversation_id AS conversation_id, latest.episode_id AS episode_id, path, checks.body AS body
     FROM (
       SELECT conversation_id, id, body FROM raw_signals FINAL
       WHERE (conversation_id, id) IN (SELECT conversation_id, id FROM latest)
         AND ${inScope} AND length(body) <= ${MOST_BYTES}
     ) AS checks
     JOIN latest ON latest.conversation_id = checks.conversation_id AND latest.id = checks.id
     JOIN (
       SELECT conversation_id, id, JSONExtractString(body, 'path') AS path FROM raw_signals FINAL
       WHERE (conversation_id, id) IN (SELECT conversation_id, edit_id FROM latest)
         AND type = 'edit' AND ${inScope}
     ) AS edits ON edits.conversation_id = latest.conversation_id AND edits.id = latest.edit_id`,
    {
      scope,
      conversations: page.map(({ conversation_id }) => conversation_id),
      episodes: page.map(({ episode_id }) => episode_id),
    },
  );
}
