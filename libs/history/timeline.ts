import type { ClickHouseClient } from '@clickhouse/client';
import { select } from '../warehouse/select.js';
import { placedObservations, timelinessOf, type Timeliness } from './belonging.js';

/** One event of an episode. */
export interface Moment {
  at: string;
  arrived_at: string;
  type: string;
  id: string;
  /** The tool, the feedback's name, or the checkpoint that served an inference. */
  name: string | null;
  /** A call's status, a suggestion's outcome, or why an inference finished. */
  outcome: string | null;
  value: number | null;
  weight: number | null;
  scorer_version: string | null;
  /** The edit or inference that it names. */
  refers_to: string | null;
  completion_length: number | null;
  latency_ms: number | null;
  /** The start of an edit's path, a message, or a call's detail. Private events have none. */
  text: string | null;
  /** A late event counts only in a revision, and an orphaned one never. */
  placement: Timeliness;
}

const TEXT_CHARACTERS = 300;
const CONVERSATION = 'conversation_id = {conversation_id:String}';

const TIMELINE = `
  SELECT
    at, arrived_at, type, id,
    if(type = 'inference', checkpoint, observed.name) AS name,
    coalesce(observed.outcome, finish_reason) AS outcome,
    value, weight, scorer_version, refers_to,
    nullIf(observed.completion_length, 0) AS completion_length,
    latency_ms,
    nullIf(bodies.text, '') AS text,
    placement
  FROM (${placedObservations(CONVERSATION)}) AS observed
  LEFT JOIN (
    SELECT id, leftUTF8(
      arrayStringConcat(arrayMap(key -> JSONExtractString(body, key), ['path', 'text', 'detail'])),
      ${TEXT_CHARACTERS}
    ) AS text
    FROM signal_bodies WHERE ${CONVERSATION}
  ) AS bodies USING id
  WHERE belongs_to = {episode_id:String} AND ifNull(observed.name, '') != 'otlp.link'
  ORDER BY at, log_offset`;

/** In the client's order, which is the one that the reward was worked out in. */
export async function timelineOf(
  client: ClickHouseClient,
  episode: { conversation_id: string; episode_id: string },
  closedAt: string | undefined,
): Promise<Moment[]> {
  const settings = { date_time_output_format: 'iso' } as const;
  const moments = await select<Moment>(client, TIMELINE, { ...episode }, settings);
  const end = closedAt === undefined ? Infinity : Date.parse(closedAt);
  return moments.map((moment) => ({
    ...moment,
    placement: timelinessOf(moment.placement, Date.parse(moment.arrived_at), end),
  }));
}
