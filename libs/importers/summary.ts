import type { Client } from '../client/client.js';
import { keyOf } from '../episodes/episode.js';
import { NO_ATTEMPT } from '../tasks/rollouts/groups.js';
import type { Survival } from '../survival/survival.js';
import { CHECK_PREFIX, type EarlierChecks } from './repository/checks.js';

/** A share, and how many it is a share of. Null when there are none. */
export interface Share {
  share: number | null;
  of: number;
}

export interface ModelSummary {
  model: string;
  episodes: number;
  edits: number;
  /** The mean of `edit_persistence`, over the episodes in which it was observed. */
  edits_kept: Share;
  /** The mean of `dissatisfied`, over the episodes with a follow-up. */
  dissatisfied: Share;
  invalid_calls: Share;
  /** Of the suggestions that were accepted or rejected. */
  accepted: Share;
}

export interface Summary {
  episodes: number;
  new_episodes: number;
  /** What this import added to episodes that were closed already. */
  late_signals: number;
  models: ModelSummary[];
}

interface EpisodeRow {
  conversation_id: string;
  episode_id: string;
  model: string;
  is_new: number;
  new_signals: number;
  late_signals: number;
  edits: number;
  kept: number | null;
  dissatisfied: number | null;
  calls: number;
  invalid: number;
  accepted: number | null;
}

const ROWS_PER_QUERY = 100_000;
const IMPORTED = `FROM episodes WHERE source != 'live' AND ${NO_ATTEMPT}`;

/** The pipeline's own time, against which arrivals are told from those of earlier imports. */
export async function latestArrival(client: Client): Promise<number> {
  const [row] = await client.rows<{ at: number }>(
    'SELECT toFloat64(toUnixTimestamp64Milli(max(arrived_at))) AS at FROM raw_observations',
  );
  return row!.at;
}

export async function earlierChecks(client: Client): Promise<EarlierChecks> {
  const rows = await client.rows<Survival & Record<'conversation_id' | 'edit' | 'id', string>>(`
    SELECT conversation_id, refers_to AS edit, id, value AS survival, weight FROM signals
    WHERE type = 'edit_check' AND startsWith(id, '${CHECK_PREFIX}')
    ORDER BY at DESC, arrived_at DESC LIMIT 1 BY conversation_id, refers_to`);
  return new Map(rows.map((row) => [keyOf(row.conversation_id, row.edit), row]));
}

/**
 * What the warehouse holds on the covered episodes, by model. It is read from their signals, late
 * ones too, so it already shows what `rescore` will make of them.
 */
export async function summarise(
  client: Client,
  covered: ReadonlySet<string>,
  since: number,
): Promise<Summary> {
  const summary: Summary = { episodes: 0, new_episodes: 0, late_signals: 0, models: [] };
  const models = new Map<string, ModelSummary>();
  const [total] = await client.rows<{ n: number }>(`SELECT toFloat64(count()) AS n ${IMPORTED}`);
  const pages = Math.ceil(total!.n / ROWS_PER_QUERY);
  for (let page = 0; page < pages; page++) {
    for (const row of await client.rows<EpisodeRow>(episodesQuery(page, pages, since))) {
      if (!covered.has(keyOf(row.conversation_id, row.episode_id))) continue;
      summary.episodes++;
      summary.new_episodes += row.is_new;
      // Past the `dedup_horizon` the rewarder has forgotten an episode, and marks nothing as late.
      summary.late_signals += row.is_new ? row.late_signals : row.new_signals;
      models.set(row.model, withEpisode(models.get(row.model), row));
    }
  }
  summary.models = [...models.values()].sort(
    (a, b) => b.episodes - a.episodes || a.model.localeCompare(b.model),
  );
  return summary;
}

function withEpisode(model: ModelSummary | undefined, row: EpisodeRow): ModelSummary {
  return {
    model: row.model,
    episodes: (model?.episodes ?? 0) + 1,
    edits: (model?.edits ?? 0) + row.edits,
    edits_kept: add(model?.edits_kept, row.kept),
    dissatisfied: add(model?.dissatisfied, row.dissatisfied),
    invalid_calls: add(model?.invalid_calls, row.invalid, row.calls),
    accepted: add(model?.accepted, row.accepted),
  };
}

function add(soFar: Share = { share: null, of: 0 }, amount: number | null, count = 1): Share {
  if (amount === null || count === 0) return soFar;
  const of = soFar.of + count;
  return { share: ((soFar.share ?? 0) * soFar.of + amount) / of, of };
}

function episodesQuery(page: number, pages: number, since: number): string {
  const onPage = `cityHash64(conversation_id, assumeNotNull(episode_id)) % ${pages} = ${page}`;
  const isNew = `toUnixTimestamp64Milli(arrived_at) > ${since}`;
  return `
    SELECT conversation_id, episode_id, model, is_new, tally.* EXCEPT (conversation_id, episode_id)
    FROM (
      SELECT conversation_id, episode_id, checkpoint AS model, toUInt8(${isNew}) AS is_new
      ${IMPORTED} AND ${onPage}
    ) AS imported
    LEFT JOIN (
      SELECT
        conversation_id,
        episode_id,
        toUInt32(sum(new)) AS new_signals,
        toUInt32(sum(new_and_late)) AS late_signals,
        toUInt32(countIf(type = 'edit')) AS edits,
        sumIf(last_value * last_weight, type = 'edit_check')
          / nullIf(sumIf(last_weight, type = 'edit_check' AND last_value IS NOT NULL), 0) AS kept,
        maxIf(last_value, type = 'follow_up') AS dissatisfied,
        toUInt32(countIf(type = 'tool_call')) AS calls,
        toUInt32(countIf(last_outcome = 'invalid')) AS invalid,
        maxIf(last_value, type = 'suggestion') AS accepted
      FROM (
        -- Of an edit's checks, and of an episode's suggestions, only the latest counts.
        SELECT
          conversation_id,
          assumeNotNull(episode_id) AS episode_id,
          type,
          argMax(value, (at, arrived_at)) AS last_value,
          argMax(ifNull(weight, 1), (at, arrived_at)) AS last_weight,
          any(outcome) AS last_outcome,
          countIf(type != 'close' AND ${isNew}) AS new,
          countIf(late AND type != 'close' AND ${isNew}) AS new_and_late
        FROM (
          SELECT * FROM signals
          WHERE NOT orphaned AND ${onPage} AND conversation_id IN (SELECT conversation_id ${IMPORTED})
        )
        GROUP BY conversation_id, episode_id, type,
          multiIf(type = 'edit_check', refers_to, type = 'suggestion', '', id)
      )
      GROUP BY conversation_id, episode_id
    ) AS tally USING (conversation_id, episode_id)`;
}
