import type { ObservedInference, ObservedSignal, Reward } from '../records/types.js';
import { sum } from '../stats/sum.js';
import { endsOnInvalidCall } from './ending.js';
import { arrivalOf, inClientOrder, type ClosedEpisode } from './episode.js';
import { lacksPrefix } from './prefixes.js';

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
  const inferences = inClientOrder(episode.inferences).sort(
    (a, b) => (a.sequence ?? 0) - (b.sequence ?? 0),
  );
  const signals = inClientOrder(episode.signals);
  const ofType = (type: ObservedSignal['signal']): ObservedSignal[] =>
    signals.filter(({ signal }) => signal === type);
  const firstGiven = <K extends keyof ObservedInference>(key: K): ObservedInference[K] | null =>
    inferences.find((inference) => inference[key] !== null)?.[key] ?? null;

  const first = inferences[0]!;
  // An arm means something only in the stage that it was drawn in.
  const assigned = inferences.find(({ arm }) => arm !== null);
  const calls = ofType('tool_call');
  const suggestion = ofType('suggestion').at(-1)?.outcome ?? null;
  const latencies = inferences.flatMap(({ latency_ms }) => latency_ms ?? []);
  const followUps = ofType('follow_up').flatMap(({ value }) => value ?? []);
  const ids = new Set(inferences.map(({ id }) => id));
  return {
    conversation_id: episode.conversationId,
    episode_id: episode.episodeId,
    policy: episode.definition.policy,
    checkpoint: first.checkpoint,
    user_id: firstGiven('user_id'),
    scope: firstGiven('scope'),
    source: first.source,
    group_id: firstGiven('group_id'),
    rollout_id: assigned ? assigned.rollout_id : firstGiven('rollout_id'),
    arm: assigned?.arm ?? null,
    attributes: Object.fromEntries(inferences.flatMap((i) => Object.entries(i.attributes))),
    started_at: first.at,
    arrived_at: arrivalOf(episode),
    closed_at: episode.closing.time,
    close_reason: episode.closing.reason,
    ...persistenceOf(ofType('edit_check')),
    dissatisfied: followUps.length > 0 ? followUps.reduce((a, b) => Math.max(a, b)) : null,
    edits: ofType('edit').length,
    tool_calls: calls.length,
    invalid_tool_calls: calls.filter(({ outcome }) => outcome === 'invalid').length,
    declined_tool_calls: calls.filter(({ outcome }) => outcome === 'declined').length,
    ended_on_invalid_call: endsOnInvalidCall(episode, inferences),
    latency_ms: latencies.length > 0 ? sum(latencies) : null,
    completion_length: sum(inferences.map(({ completion_length }) => completion_length)),
    reply: inferences.at(-1)!.reply,
    suggestion_outcome: suggestion,
    excluded_reason: exclusionOf(inferences, signals, suggestion),
    inference_ids: [...ids],
    feedback: ofType('feedback').flatMap(({ name, value, refers_to }) =>
      name === null || value === null
        ? []
        : {
            name,
            value,
            inference_id: refers_to !== null && ids.has(refers_to) ? refers_to : null,
          },
    ),
  };
}

/** The weighted mean of each edit's latest check. */
function persistenceOf(checks: ObservedSignal[]): Pick<Reward, 'edit_persistence' | 'edit_size'> {
  const measured = checks.filter(({ value }) => value !== null);
  const latest = [...new Map(measured.map((check) => [check.refers_to, check])).values()];
  // Weights are scaled by the largest, so that their sum cannot overflow.
  const largest = latest.reduce((most, { weight }) => Math.max(most, weight ?? 1), 0);
  if (largest === 0) return { edit_persistence: null, edit_size: null };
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
  signals: ObservedSignal[],
  suggestion: string | null,
): string | null {
  // This comes first, so that no other reason can hide it from a reader of the rewards.
  const isPrivate =
    signals.some((signal) => signal.private) ||
    inferences.some(({ untrainable }) => untrainable === 'private');
  if (isPrivate) return 'private';
  if (suggestion === 'superseded') return 'superseded';
  const untrainable = inferences.find((inference) => inference.untrainable)?.untrainable;
  // An export takes `imported` for an episode with nothing else wrong.
  if (untrainable === 'imported' && lacksPrefix(inferences)) return 'missing_prefix';
  if (untrainable) return untrainable;
  const servers = new Set(inferences.map(({ policy, checkpoint }) => `${policy} ${checkpoint}`));
  if (servers.size > 1) return 'mixed_checkpoints';
  const numbers = [...new Set(inferences.flatMap(({ sequence }) => sequence ?? []))];
  const start = numbers[0] === 0 ? 0 : 1;
  if (numbers.some((number, index) => number !== start + index)) return 'lost_call';
  return lacksPrefix(inferences) ? 'missing_prefix' : null;
}
