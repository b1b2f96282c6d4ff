import type { ModelConfig } from '../model/config.js';
import { heldSecret } from '../privacy/reasons.js';
import type { PackedInference } from '../records/packed-tokens.js';

/** What the model under training can take. */
export type ModelLimits = Pick<ModelConfig, 'vocabularySize' | 'contextLength'>;

/** A policy gradient needs the served tokens, and a distribution that the trainer can reproduce. */
export function whyUntrainable(
  inference: PackedInference,
  limits: ModelLimits | null,
): string | null {
  // This reason comes last, so that an export can take it for one with nothing else wrong.
  return faultOf(inference, limits) ?? (inference.source === 'import' ? 'imported' : null);
}

export function promptLengthOf(inference: PackedInference): number {
  const { prompt_tokens, prefix_length, prompt_suffix_tokens } = inference;
  return prompt_tokens.length + (prefix_length ?? 0) + prompt_suffix_tokens.length;
}

function faultOf(inference: PackedInference, limits: ModelLimits | null): string | null {
  const { prompt_tokens, prompt_suffix_tokens, completion_tokens, logprobs, sampling } = inference;
  const promptLength = promptLengthOf(inference);
  if (inference.private) return 'private';
  if (heldSecret(inference)) return 'secret';
  if (inference.untrainable !== null) return inference.untrainable;
  if (promptLength === 0 || completion_tokens.length === 0) return 'no_tokens';
  if (logprobs.length === 0) return 'no_logprobs';
  if (limits) {
    const isForeign = (token: number): boolean => token >= limits.vocabularySize;
    // A prefix is checked where it was sent, which is in the same episode.
    const sent = [prompt_tokens, prompt_suffix_tokens, completion_tokens];
    if (sent.some((tokens) => tokens.some(isForeign))) return 'unknown_token';
    if (promptLength + completion_tokens.length > limits.contextLength) return 'too_long';
  }
  if (sampling === null) return null;
  if (sampling.temperature === 0 || sampling.top_k === 1) return 'greedy_sampling';
  const reshaped =
    (sampling.top_p ?? 1) < 1 ||
    (sampling.top_k ?? 0) > 0 ||
    (sampling.min_p ?? 0) > 0 ||
    (sampling.repetition_penalty ?? 1) !== 1 ||
    (sampling.presence_penalty ?? 0) !== 0 ||
    (sampling.frequency_penalty ?? 0) !== 0;
  if (reshaped) return 'unsupported_sampling';
  // The trainer's logprobs follow the temperature, and its ratio needs the served ones to as well.
  const isTempered = (sampling.temperature ?? 1) !== 1;
  return isTempered && inference.logprobs_mode === 'raw' ? 'raw_logprobs' : null;
}
