import { z } from 'zod';
import { parseRequest } from '../history/requests.js';

const MAX_REASON_LENGTH = 2000;

export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in lower-case hex');

const subject = { policy: z.string(), batch_id: z.string() };
const measure = z.number().nonnegative().nullable().default(null);

/** The event without what the pipeline knows better: `checkpoint` and `reward_version`. */
export const publishRequest = z.strictObject({
  type: z.literal('checkpoint_published').default('checkpoint_published'),
  ...subject,
  parent: z.string().describe('The checkpoint that it was trained from.'),
  kind: z.enum(['lora', 'full']),
  base_model: z.string().min(1).max(256),
  base_revision: sha256,
  tokenizer_hash: sha256,
  uri: z.string().describe('As the upload gave it.'),
  content_hash: sha256,
  kl: measure.describe('From the parent, in nats a token. The gate passes nothing without it.'),
  entropy: measure,
  clipped_share: measure,
  effective_sample_size: measure,
  diagnostics: z
    .record(z.string().max(128), z.number())
    .refine((all) => Object.keys(all).length <= 256, 'may hold 256 values')
    .default({}),
});

export const failureRequest = z.strictObject({
  type: z.literal('training_failed'),
  ...subject,
  reason: z
    .string()
    .min(1)
    .transform((reason) => reason.slice(0, MAX_REASON_LENGTH))
    .describe(`The cause. Its first ${MAX_REASON_LENGTH} characters are kept.`),
});

export type PublishRequest = z.output<typeof publishRequest>;
export type AnswerRequest = PublishRequest | z.output<typeof failureRequest>;

export function parseAnswer(body: string | undefined): AnswerRequest {
  const given = parseRequest(z.looseObject({}), body);
  return given.type === 'training_failed'
    ? parseRequest(failureRequest, given)
    : parseRequest(publishRequest, given);
}
