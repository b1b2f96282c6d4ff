import { z } from 'zod';

export const trainingSettings = z.strictObject({
  lora_rank: z
    .int()
    .min(1)
    .max(1024)
    .default(8)
    .describe("The rank of a first adapter. A later one keeps its parent's."),
  lora_alpha: z
    .number()
    .positive()
    .default(8)
    .describe("A first adapter acts with weight alpha / rank. A later one keeps its parent's."),
  learning_rate: z.number().positive().default(3e-3).describe("AdamW's step size."),
  weight_decay: z
    .number()
    .nonnegative()
    .default(0)
    .describe("AdamW's decay, which draws the adapter towards the base model."),
  max_gradient_norm: z
    .number()
    .positive()
    .default(1)
    .describe('A longer gradient is scaled down to this length.'),
  clip_ratio: z
    .number()
    .gt(0)
    .lt(1)
    .default(0.2)
    .describe('A token stops pulling once its probability has moved this share in its favour.'),
  max_ratio: z
    .number()
    .min(2)
    .default(10)
    .describe('A token this many times likelier than when it was served gives no gradient.'),
  kl_weight: z
    .number()
    .nonnegative()
    .default(0)
    .describe('How strongly the policy is drawn back to the base model.'),
  hint_weight: z
    .number()
    .nonnegative()
    .default(1)
    .describe('How strongly an inference that has a hint is drawn towards its teacher.'),
  max_logprob_gap: z
    .number()
    .positive()
    .default(0.25)
    .describe("A batch fails if its served logprobs are further than this from the trainer's."),
  steps_per_batch: z
    .int()
    .positive()
    .default(8)
    .describe('Optimiser steps in the one pass over a batch, each on its own share of the rows.'),
  memory_mb: z
    .number()
    .positive()
    .default(1024)
    .describe('What one run of the model may hold beside the weights. Sets the micro-batches.'),
  measured_rows: z
    .int()
    .positive()
    .default(128)
    .describe('How many rows are sampled to measure KL, entropy and the logprob gap.'),
  seed: z.int().default(0).describe('Seeds the first adapter.'),
});

export type TrainingSettings = z.output<typeof trainingSettings>;
