import { z } from 'zod';
import { duration } from '../config/duration.js';

/** A model at an OpenAI-compatible address, which is asked about each follow-up. */
export const judgeSettings = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a password: use api_key'),
  model: z.string().min(1),
  // `fetch` would quote a header that it cannot send.
  api_key: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, 'must be printable ASCII, with no spaces')
    .optional(),
  name: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'a name is up to 64 letters, digits, dots, dashes and _')
    .default('judge_dissatisfied'),
  concurrency: z.int().min(1).max(256).default(4),
  timeout: duration.refine((ms) => ms <= 3_600_000, 'must be at most 1h').prefault('30s'),
  give_up_after: duration.prefault('12h'),
  temperature: z.number().min(0).max(2).default(0),
  max_tokens: z.int().min(1).optional(),
});

export type JudgeSettings = z.output<typeof judgeSettings>;
