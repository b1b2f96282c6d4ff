// Which episodes an export takes, as SQL.
import { literal } from '../warehouse/literal.js';

export interface Filter {
  policy?: string;
  checkpoints?: string[];
  /** Bounds on the time of arrival, in epoch milliseconds. `until` is exclusive. */
  since?: number;
  until?: number;
}

export interface Selection extends Filter {
  /** Episodes that close later, while the export runs, are not part of it. */
  closedBy?: number;
  /** The values of `excluded_reason` that do not matter to this form. Any other leaves out. */
  harmless: readonly string[];
}

export interface Key {
  conversation_id: string;
  episode_id: string;
}

/** The episodes past one key and up to another, in the warehouse's own order. */
export interface Span {
  after?: Key;
  last?: Key;
}

/** These say why one of the pipeline's own batches went without an episode, and nothing of it. */
export const BATCH_REASONS = ['imported', 'other_checkpoint', 'surplus', 'training_failed'];

/** These rule out a policy gradient, but not learning from the text. */
export const TOKEN_REASONS = [
  'no_tokens',
  'no_logprobs',
  'partial_prompt',
  'missing_prefix',
  'greedy_sampling',
  'unsupported_sampling',
  'constrained_sampling',
  'misaligned_tokens',
  'raw_logprobs',
  'other_model',
  'unknown_token',
  'too_long',
  'mixed_checkpoints',
];

const KEY = '(conversation_id, episode_id)';

/** A condition on `conversation_id` alone, which every table is ordered by. */
export function conversationsIn({ after, last }: Span): string {
  return allOf([
    after && `conversation_id >= ${literal(after.conversation_id)}`,
    last && `conversation_id <= ${literal(last.conversation_id)}`,
  ]);
}

export function selected(selection: Omit<Selection, 'harmless'>, span: Span = {}): string {
  const { policy, checkpoints, since, until, closedBy } = selection;
  const key = (of: Key): string => `(${literal(of.conversation_id)}, ${literal(of.episode_id)})`;
  const time = (ms: number): string => `fromUnixTimestamp64Milli(toInt64(${ms}))`;
  return `SELECT * FROM episodes_by_conversation WHERE ${allOf([
    policy !== undefined && `policy = ${literal(policy)}`,
    checkpoints && `checkpoint IN (${checkpoints.map(literal).join(', ')})`,
    since !== undefined && `arrived_at >= ${time(since)}`,
    until !== undefined && `arrived_at < ${time(until)}`,
    closedBy !== undefined && `closed_at <= ${time(closedBy)}`,
    conversationsIn(span),
    span.after && `${KEY} > ${key(span.after)}`,
    span.last && `${KEY} <= ${key(span.last)}`,
  ])}`;
}

/**
 * The selected episodes, each with `left_out`: a reason, or null. Privacy is read from the events,
 * since a late one is in no `excluded_reason`. A chat's prompt repeats earlier
 * turns, so one with a history is left out too if any part of its conversation was private.
 * A text that continues its parent's has one, which spares restoring it.
 */
export function judged(selection: Selection, span: Span = {}): string {
  const hidden = eventsThatWere('private', span);
  return `
    SELECT *, multiIf(
      ${holdsOneOf(hidden, span)}, 'private',
      ${holdsOneOf(eventsThatWere('secret', span), span)}, 'secret',
      ifNull(excluded_reason NOT IN (${selection.harmless.map(literal).join(', ')}), false),
        excluded_reason,
      in_excluded_period, 'excluded_period',
      ${KEY} IN (
        SELECT conversation_id, episode_id FROM sent_inferences
        WHERE conversation_id IN (SELECT conversation_id ${hidden}) AND (
          match(prompt_text, '"role" *: *"(assistant|tool)"|(?s)"user".*"user"')
          OR text_prefix_bytes IS NOT NULL
        )
      ), 'private_history',
      NULL
    ) AS left_out
    FROM (${selected(selection, span)})`;
}

function eventsThatWere(flag: 'private' | 'secret', span: Span): string {
  return `FROM raw_observations WHERE (${flag} OR untrainable = '${flag}') AND ${conversationsIn(span)}`;
}

/**
 * A signal that found no episode may be of any in its conversation. Past `dedup_horizon` none is
 * found, even by an `inference_id`.
 */
function holdsOneOf(events: string, span: Span): string {
  const placed = `FROM raw_placements WHERE ${conversationsIn(span)} AND episode_id IS NOT NULL
    AND (conversation_id, id) IN (SELECT conversation_id, id ${events})`;
  return `(${KEY} IN (
    SELECT conversation_id, ifNull(episode_id, id) ${events}
    UNION ALL
    SELECT conversation_id, ifNull(episode_id, '') ${placed}
  ) OR conversation_id IN (
    SELECT conversation_id ${events} AND episode_id IS NULL AND type != 'close'
      AND (conversation_id, id) NOT IN (SELECT conversation_id, id ${placed})
  ))`;
}

export function kept(selection: Selection, span: Span = {}): string {
  return `SELECT * FROM (${judged(selection, span)}) WHERE left_out IS NULL`;
}

function allOf(conditions: (string | false | undefined)[]): string {
  return conditions.filter(Boolean).join(' AND ') || 'true';
}
