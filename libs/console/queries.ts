// The console's statements, as text for `/sql`, and their rows. Times are in UTC, as ClickHouse
// writes them. `npm run bench -- queries` times those that the page polls, over ten million episodes.
import type { Standing } from '../history/fate.js';
import type { ReleaseEvent } from '../release/release.js';
import { literal } from '../warehouse/literal.js';

export const STATUSES = ['pending', 'ready', 'trained', 'excluded'] as const;

export interface LedgerRow extends Standing {
  policy: string;
  episodes: number;
}

export const LEDGER = 'SELECT * FROM ledger ORDER BY ALL';

export interface Strays {
  late_events: number;
  orphaned_signals: number;
  dead_letters: number;
}

export const STRAYS = `
  SELECT countIf(outcome = 'late') AS late_events, countIf(outcome = 'orphaned') AS orphaned_signals,
         (SELECT count() FROM dead_letters) AS dead_letters
  FROM placements`;

export const DEAD_LETTERS =
  'SELECT at, topic, partition, offset, cause FROM dead_letters ORDER BY at DESC LIMIT 100';

/** For the editor's completions. Only the public views' columns have comments. */
export const VIEW_COLUMNS = `
  SELECT table AS view, groupArray(name) AS columns FROM system.columns
  WHERE database = currentDatabase() AND comment != ''
  GROUP BY view ORDER BY view`;

/** A page shows so many of a policy's checkpoints, the newest. */
export const NEWEST_CHECKPOINTS = 50;

type Averaged =
  'reward' | 'edit_persistence' | 'dissatisfied' | 'invalid_tool_calls' | 'latency_ms';
export type Mean = `mean_${Averaged}` | 'accept_rate';
export type StandardError = `${Averaged | 'accept_rate'}_standard_error`;

export type MetricsRow = Record<Mean | StandardError, number | null> & {
  checkpoint: string;
  episodes: number;
};

/** Oldest first. */
export const checkpointMetrics = (policy: string): string => `
  SELECT * FROM (
    SELECT * FROM checkpoint_metrics WHERE policy = ${literal(policy)}
    ORDER BY first_arrived_at DESC, checkpoint DESC LIMIT ${NEWEST_CHECKPOINTS}
  ) ORDER BY first_arrived_at, checkpoint`;

export interface CheckpointRow {
  checkpoint: string;
  /** A proposed model has none. */
  parent: string | null;
  kl: number | null;
  /** Null until something is decided. */
  decision: 'checkpoint_promoted' | 'checkpoint_rejected' | 'checkpoint_rolled_back' | null;
}

/** Newest first. */
export const listCheckpoints = (policy: string): string => `
  WITH type IN ('checkpoint_published', 'model_proposed') AS is_origin,
    type IN ('checkpoint_promoted', 'checkpoint_rejected', 'checkpoint_rolled_back') AS is_decision
  SELECT checkpoint,
    nullIf(JSONExtractString(argMaxIf(body, position, is_origin), 'parent'), '') AS parent,
    JSONExtract(argMaxIf(body, position, is_origin), 'kl', 'Nullable(Float64)') AS kl,
    nullIf(argMax(if(is_decision, type, ''), position), '') AS decision
  FROM checkpoint_events WHERE policy = ${literal(policy)} AND (is_origin OR is_decision)
  GROUP BY checkpoint HAVING countIf(is_origin) > 0
  ORDER BY maxIf(position, is_origin) DESC LIMIT ${NEWEST_CHECKPOINTS}`;

export interface EventRow {
  at: string;
  position: number;
  type: ReleaseEvent['type'];
  /** The whole event, as JSON. */
  body: string;
}

const newestEvents = (policy: string, condition: string, count: number): string => `
  SELECT * FROM (
    SELECT at, position, type, body FROM checkpoint_events
    WHERE policy = ${literal(policy)} AND ${condition} ORDER BY position DESC LIMIT ${count}
  ) ORDER BY position`;

/** Oldest first. The bodies hold its parent, its diagnostics and its verdicts. */
export const checkpointEvents = (policy: string, checkpoint: string): string =>
  newestEvents(policy, `checkpoint = ${literal(checkpoint)}`, 500);

/** Oldest first. Verdicts are left to `checkpointEvents`: each cycle has many. */
export const recentEvents = (policy: string): string =>
  newestEvents(policy, "type != 'checkpoint_evaluated'", 8);

export interface Listing {
  policy?: string;
  checkpoint?: string;
  user_id?: string;
  conversation_id?: string;
  status?: Exclude<Standing['status'], 'pending'>;
  order?: keyof typeof ORDERS;
  pages?: number;
}

export interface EpisodeRow extends Standing {
  conversation_id: string;
  episode_id: string;
  policy: string;
  checkpoint: string;
  user_id: string | null;
  arrived_at: string;
  reward: number;
}

export const PAGE_EPISODES = 50;

/** How episodes are sorted, and how groups of them are by their foremost. */
const ORDERS = {
  newest: { episodes: 'arrived_at DESC', totals: 'minute DESC' },
  best: { episodes: 'reward DESC, arrived_at DESC', totals: 'best_reward DESC, minute DESC' },
  worst: { episodes: 'reward, arrived_at DESC', totals: 'worst_reward, minute DESC' },
};

/**
 * The first pages of closed episodes. They lie within the minutes of as many foremost groups in
 * `minute_totals`, so only those are read. Totals know no users or conversations, which an index
 * finds instead.
 */
export function listEpisodes({ order = 'newest', pages = 1, ...filters }: Listing): string {
  const count = pages * PAGE_EPISODES;
  const allOf = (values: Partial<Record<string, string>>): string =>
    Object.entries(values)
      .flatMap(([name, value]) => (value === undefined ? [] : `${name} = ${literal(value)}`))
      .join(' AND ');
  const matches = allOf(filters) || 'true';
  // A busy minute can fill the pages of the newest by itself.
  const needed =
    order === 'newest'
      ? `QUALIFY sum(episodes) OVER (ORDER BY minute DESC) - sum(episodes) OVER (PARTITION BY minute) < ${count}`
      : '';
  const inForemost = `(policy, toStartOfMinute(arrived_at)) IN (
    SELECT policy, minute FROM (
      SELECT policy, minute, episodes FROM minute_totals WHERE ${matches}
      ORDER BY ${ORDERS[order].totals} LIMIT ${count} WITH TIES
    ) ${needed}
  )`;
  const indexed = allOf({ user_id: filters.user_id, conversation_id: filters.conversation_id });
  const inIndex = `(policy, arrived_at) IN (
    SELECT policy, arrived_at FROM raw_rewards_by_arrival WHERE ${indexed}
  )`;
  return `
    SELECT conversation_id, episode_id, policy, checkpoint, user_id, arrived_at, reward, status, excluded_reason
    FROM episodes WHERE ${matches} AND ${indexed ? inIndex : inForemost}
    ORDER BY ${ORDERS[order].episodes}, conversation_id, episode_id LIMIT ${count}`;
}

/** Of a longer text, so many characters are shown. */
export const SHOWN_CHARACTERS = 20_000;

const theEvent = (conversation: string, id: string): string =>
  `conversation_id = ${literal(conversation)} AND id = ${literal(id)} LIMIT 1`;

export interface InferenceText {
  /** Its end, which is what the model answered. */
  prompt: string | null;
  prompt_characters: number | null;
  completion: string | null;
  completion_characters: number | null;
}

export const inferenceText = (conversation: string, id: string): string => `
  SELECT
    rightUTF8(prompt_text, ${SHOWN_CHARACTERS}) AS prompt, lengthUTF8(prompt_text) AS prompt_characters,
    leftUTF8(completion_text, ${SHOWN_CHARACTERS}) AS completion, lengthUTF8(completion_text) AS completion_characters
  FROM inferences WHERE ${theEvent(conversation, id)}`;

export interface SignalField {
  name: string;
  text: string;
  characters: number;
}

/** The fields that hold its sender's text. */
export const signalText = (conversation: string, id: string): string => `
  SELECT name, leftUTF8(JSONExtractString(body, name), ${SHOWN_CHARACTERS}) AS text,
    lengthUTF8(JSONExtractString(body, name)) AS characters
  FROM (SELECT body FROM signal_bodies WHERE ${theEvent(conversation, id)})
  ARRAY JOIN ['input', 'detail', 'previous_reply', 'text', 'before', 'after', 'current'] AS name
  WHERE characters > 0`;

/** Starting points for the editor. They run only when an analyst asks. */
export const EXAMPLES = {
  'Reward by checkpoint': `SELECT policy, checkpoint, episodes, round(mean_reward, 3) AS reward,
  round(1.96 * reward_standard_error, 3) AS margin
FROM checkpoint_metrics
ORDER BY policy, first_arrived_at DESC
LIMIT 100`,
  'The last hour': `SELECT toStartOfMinute(arrived_at) AS minute, policy, count() AS closed,
  round(avg(reward), 3) AS mean_reward
FROM episodes
WHERE arrived_at > now() - INTERVAL 1 HOUR
GROUP BY ALL
ORDER BY minute DESC, policy`,
  'Release events': `SELECT at, policy, type, checkpoint, reason
FROM checkpoint_events
ORDER BY position DESC
LIMIT 100`,
  'Columns of episodes': 'DESCRIBE episodes',
};
