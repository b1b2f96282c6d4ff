import type { ModelConfig } from '../model/config.js';
import type { Inference } from '../records/types.js';

/** What the model under training can take. */
export type ModelLimits = Pick<ModelConfig, 'vocabularySize' | 'contextLength'>;

/** A policy gradient needs the served tokens, and a distribution that the trainer can reproduce. */
export function whyUntrainable(inference: Inference, limits: ModelLimits | null): string | null {
  // This reason comes last, so that an export can take it for one with nothing else wrong.
  return faultOf(inference, limits) ?? (inference.source === 'import' ? 'imported' : null);
}

function faultOf(inference: Inference, limits: ModelLimits | null): string | null {
  const { prompt_tokens, completion_tokens, logprobs, sampling } = inference;
  if (inference.private) return 'private';
  if (inference.untrainable !== null) return inference.untrainable;
  if (inference.parent_id !== null) return 'partial_prompt';
  if (prompt_tokens.length === 0 || completion_tokens.length === 0) return 'no_tokens';
  if (logprobs.length === 0) return 'no_logprobs';
  if (limits) {
    const isForeign = (token: number): boolean => token >= limits.vocabularySize;
    if (prompt_tokens.some(isForeign) || completion_tokens.some(isForeign)) return 'unknown_token';
    const length = prompt_tokens.length + completion_tokens.length;
    if (length > limits.contextLength) return 'too_long';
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
