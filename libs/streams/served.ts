import type { Inference, Reward } from '../records/types.js';

export const SERVED = [
  'checkpoint',
  'sampling',
  'finish_reason',
  'parent_id',
  'prefix_length',
  'prompt_suffix_tokens',
  'prompt_tokens',
  'completion_tokens',
  'logprobs',
] as const;

/** What a trainer needs of one inference. */
export type Served = Pick<Inference, 'id' | (typeof SERVED)[number]>;

export interface RewardWithTokens extends Reward {
  /** In the order of `inference_ids`. Null for an episode that is too large to send. */
  inferences: Served[] | null;
}
