import type { FollowUp } from '../follow-ups/features.js';
import { heldSecret } from '../privacy/reasons.js';
import type { PackedEvent, PackedInference } from '../records/packed-tokens.js';
import type { ObservedInference, ObservedSignal } from '../records/types.js';
import { measureSurvival } from '../survival/survival.js';
import { promptLengthOf, whyUntrainable, type ModelLimits } from './trainable.js';

/** Null for a policy that is not trained here, and so may run on any model. */
export type LimitsOf = (policy: string) => ModelLimits | null;

type Signal = Exclude<PackedEvent, PackedInference>;

/** Reduces an event to what a reward needs: no text and no tokens. */
export function observe(
  event: PackedEvent,
  arrived_at: number,
  limitsOf: LimitsOf,
): ObservedInference | ObservedSignal {
  const { id, conversation_id } = event;
  const identity = { id, conversation_id, arrived_at, at: event.at ?? arrived_at };
  if (event.type !== 'inference') {
    return {
      type: 'observed_signal',
      ...identity,
      episode_id: event.episode_id,
      signal: event.type,
      private: event.private,
      refers_to: 'inference_id' in event ? event.inference_id : null,
      name: 'name' in event ? event.name : null,
      outcome: null,
      value: null,
      weight: null,
      scorer_version: null,
      secret: heldSecret(event),
      ...measure(event),
    };
  }
  return {
    type: 'observed_inference',
    ...identity,
    episode_id: event.episode_id ?? id,
    policy: event.policy,
    checkpoint: event.checkpoint,
    user_id: event.user_id,
    scope: event.scope,
    source: event.source,
    group_id: event.group_id,
    rollout_id: event.rollout_id,
    arm: event.arm,
    attributes: event.attributes,
    sequence: event.sequence,
    latency_ms: event.latency_ms,
    finish_reason: event.finish_reason,
    reply: kindOf(event.completion_text),
    parent_id: event.parent_id,
    prefix_length: event.prefix_length,
    checksum: event.checksum,
    parent_checksum: event.parent_checksum,
    prompt_length: promptLengthOf(event),
    completion_length: event.completion_tokens.length,
    untrainable: whyUntrainable(event, limitsOf(event.policy)),
  };
}

/** A question mark that ends a word, in the reply's last paragraph. `a?.b` and `x ?? y` are code. */
const QUESTION = /[^\s?]\?+(?=[\s"')*_]|$)|[？؟]/;

function kindOf(reply: string | null): ObservedInference['reply'] {
  if (reply === null) return null;
  const text = reply.trim();
  if (text === '') return 'empty';
  return QUESTION.test(text.slice(text.lastIndexOf('\n\n') + 1)) ? 'question' : 'statement';
}

/** The message of a follow-up whose observation awaits the classifier's value. */
export function messageToClassify(event: PackedEvent): FollowUp | null {
  if (event.type !== 'follow_up' || event.dissatisfied !== null || event.text === null) return null;
  return { text: event.text, previous_reply: event.previous_reply, interrupted: event.interrupted };
}

const SUGGESTION_VALUES = { accepted: 1, rejected: 0, not_shown: null, superseded: null };

function measure(signal: Signal): Partial<ObservedSignal> {
  switch (signal.type) {
    case 'tool_call':
      return { outcome: signal.status, value: Number(signal.status === 'ok') };
    case 'suggestion':
      return { outcome: signal.outcome, value: SUGGESTION_VALUES[signal.outcome] };
    case 'feedback':
      return { value: signal.value };
    case 'edit_check': {
      const { edit_id: refers_to, survival, weight } = signal;
      if (survival !== null || signal.private) return { refers_to, value: survival, weight };
      const measured = measureSurvival(signal);
      return { refers_to, value: measured.survival, weight: weight ?? measured.weight };
    }
    case 'follow_up':
      return { value: signal.dissatisfied };
    case 'edit':
    case 'close':
      return {};
  }
}
