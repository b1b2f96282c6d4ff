import type { ObservedInference, ObservedSignal, Reward } from '../records/types.js';
import { sum } from '../stats/sum.js';
import { withGenuineScores } from '../taste/genuine.js';
import { endsOnInvalidCall } from './ending.js';
import { arrivalOf, inClientOrder, type ClosedEpisode } from './episode.js';
import { isSlowToRestore, lacksPrefix } from './prefixes.js';

/** All that is known of a closed episode before a definition puts a price on it. */
export interface Summary extends Omit<Reward, keyof Price | 'type' | 'revision'> {
  /** In the client's order. */
  feedback: Score[];
}

export type Price = Pick<
  Reward,
  'reward' | 'terms' | 'measures' | 'step_rewards' | 'reward_version'
>;

export interface Score {
  name: string;
  value: number;
  /** The step that it names, if that is one of the episode's. */
  inference_id: string | null;
}

export function summarise(episode: ClosedEpisode): Summary {
  const inferences = inClientOrder(episode.inferences);
  if (inferences.length > 1) inferences.sort((a, b) => (a.sequence ?? 0) - (b.sequence ?? 0));
  const first = inferences[0]!;
  const served = totalOf(inferences);
  const seen = tally(inClientOrder(episode.signals));
  // An arm means something only in the stage that it was drawn in.
  const assigned = inferences.find(({ arm }) => arm !== null);
  const { edit_persistence, edit_size } = persistenceOf(seen.checks);
  const ids = inferences.length > 1 ? [...new Set(inferences.map(({ id }) => id))] : [first.id];
  return {
    conversation_id: episode.conversationId,
    episode_id: episode.episodeId,
    policy: episode.definition.policy,
    checkpoint: first.checkpoint,
    user_id: served.user_id,
    scope: served.scope,
    source: first.source,
    group_id: served.group_id,
    rollout_id: assigned ? assigned.rollout_id : served.rollout_id,
    arm: assigned?.arm ?? null,
    attributes: served.attributes,
    started_at: first.at,
    arrived_at: arrivalOf(episode),
    closed_at: episode.closing.time,
    close_reason: episode.closing.reason,
    edit_persistence,
    edit_size,
    dissatisfied: seen.dissatisfied,
    edits: seen.edits,
    tool_calls: seen.calls,
    invalid_tool_calls: seen.invalidCalls,
    declined_tool_calls: seen.declinedCalls,
    ended_on_invalid_call: endsOnInvalidCall(episode, inferences),
    latency_ms: served.latency_ms,
    completion_length: served.completion_length,
    reply: inferences.at(-1)!.reply,
    suggestion_outcome: seen.suggestion,
    excluded_reason:
      exclusionOf(inferences, seen) ??
      (isSlowToRestore(inferences, episode.definition) ? 'too_large' : null),
    inference_ids: ids,
    feedback: scoresOf(withGenuineScores(seen.feedback, inferences), ids),
  };
}

type Total = Pick<
  Reward,
  | 'user_id'
  | 'scope'
  | 'group_id'
  | 'rollout_id'
  | 'attributes'
  | 'latency_ms'
  | 'completion_length'
>;

/** The first label that was given, the last value of each attribute, and the sums. */
function totalOf(inferences: ObservedInference[]): Total {
  const total: Total = {
    user_id: null,
    scope: null,
    group_id: null,
    rollout_id: null,
    attributes:
      inferences.length === 1
        ? inferences[0]!.attributes
        : Object.fromEntries(inferences.flatMap(({ attributes }) => Object.entries(attributes))),
    latency_ms: null,
    completion_length: 0,
  };
  for (const inference of inferences) {
    total.user_id ??= inference.user_id;
    total.scope ??= inference.scope;
    total.group_id ??= inference.group_id;
    total.rollout_id ??= inference.rollout_id;
    if (inference.latency_ms !== null)
      total.latency_ms = (total.latency_ms ?? 0) + inference.latency_ms;
    total.completion_length += inference.completion_length;
  }
  return total;
}

interface Tally {
  calls: number;
  invalidCalls: number;
  declinedCalls: number;
  edits: number;
  dissatisfied: number | null;
  suggestion: string | null;
  isPrivate: boolean;
  heldSecret: boolean;
  /** Those that measured something. */
  checks: ObservedSignal[];
  feedback: ObservedSignal[];
}

function tally(signals: ObservedSignal[]): Tally {
  const seen: Tally = {
    calls: 0,
    invalidCalls: 0,
    declinedCalls: 0,
    edits: 0,
    dissatisfied: null,
    suggestion: null,
    isPrivate: false,
    heldSecret: false,
    checks: [],
    feedback: [],
  };
  for (const observed of signals) {
    const { signal, outcome, value } = observed;
    seen.isPrivate ||= observed.private;
    seen.heldSecret ||= observed.secret;
    if (signal === 'tool_call') {
      seen.calls++;
      if (outcome === 'invalid') seen.invalidCalls++;
      if (outcome === 'declined') seen.declinedCalls++;
    } else if (signal === 'edit') seen.edits++;
    else if (signal === 'suggestion') seen.suggestion = outcome;
    else if (value === null) continue;
    else if (signal === 'follow_up')
      seen.dissatisfied = Math.max(seen.dissatisfied ?? value, value);
    else if (signal === 'edit_check') seen.checks.push(observed);
    else if (signal === 'feedback') seen.feedback.push(observed);
  }
  return seen;
}

function scoresOf(feedback: ObservedSignal[], inferenceIds: string[]): Score[] {
  if (feedback.length === 0) return [];
  const steps = new Set<string | null>(inferenceIds);
  return feedback.flatMap(({ name, value, refers_to }) =>
    name === null
      ? []
      : { name, value: value!, inference_id: steps.has(refers_to) ? refers_to : null },
  );
}

const UNCHECKED = { edit_persistence: null, edit_size: null };

/** The weighted mean of each edit's latest check. */
function persistenceOf(checks: ObservedSignal[]): Pick<Reward, 'edit_persistence' | 'edit_size'> {
  if (checks.length === 0) return UNCHECKED;
  const latest = [...new Map(checks.map((check) => [check.refers_to, check])).values()];
  // Weights are scaled by the largest, so that their sum cannot overflow.
  const largest = latest.reduce((most, { weight }) => Math.max(most, weight ?? 1), 0);
  if (largest === 0) return UNCHECKED;
  const weights = latest.map(({ weight }) => (weight ?? 1) / largest);
  const isSized = latest.every(({ weight }) => weight !== null);
  return {
    edit_persistence:
      sum(latest.map(({ value }, index) => value! * weights[index]!)) / sum(weights),
    edit_size: isSized
      ? Math.min(sum(latest.map(({ weight }) => weight!)), Number.MAX_VALUE)
      : null,
  };
}

function exclusionOf(
  inferences: ObservedInference[],
  { isPrivate, heldSecret, suggestion }: Tally,
): string | null {
  // These come first, so that no other reason can hide them from a reader of the rewards.
  if (isPrivate || inferences.some(({ untrainable }) => untrainable === 'private'))
    return 'private';
  if (heldSecret || inferences.some(({ untrainable }) => untrainable === 'secret')) return 'secret';
  if (suggestion === 'superseded') return 'superseded';
  const untrainable = inferences.find((inference) => inference.untrainable)?.untrainable;
  // An export takes `imported` for an episode with nothing else wrong.
  if (untrainable === 'imported' && lacksPrefix(inferences)) return 'missing_prefix';
  if (untrainable) return untrainable;
  const { policy, checkpoint } = inferences[0]!;
  if (inferences.some((other) => other.policy !== policy || other.checkpoint !== checkpoint)) {
    return 'mixed_checkpoints';
  }
  if (skipsNumber(inferences)) return 'lost_call';
  return lacksPrefix(inferences) ? 'missing_prefix' : null;
}

/** Calls are numbered from 0 or from 1, and a number may repeat. */
function skipsNumber(inSequence: ObservedInference[]): boolean {
  let last = 0;
  for (const { sequence } of inSequence) {
    if (sequence !== null && sequence !== last && sequence !== ++last) return true;
  }
  return false;
}
