import { resolve } from 'node:path';
import { z } from 'zod';
import { duration, formatDuration } from '../config/duration.js';

export const CLASSIFIER_CHOICES = ['auto', 'encoder', 'small'] as const;

/** The parsed settings are saved in the data folder and read again, so they stay valid as input. */
export const followUpSettings = z.strictObject({
  /** `auto` is the encoder, with the small model standing in whenever the encoder cannot answer. */
  classifier: z.enum(CLASSIFIER_CHOICES).default('auto'),
  /** A folder that `onpolicy follow-ups train` wrote. */
  model: z
    .string()
    .min(1)
    .transform((folder) => resolve(folder))
    .optional(),
  /** How long the first follow-ups wait for the encoder to download and load. */
  wait: duration
    .refine((ms) => ms <= 3_600_000, 'must be at most 1h')
    .transform(formatDuration)
    .prefault('30s'),
});

export type FollowUpSettings = z.output<typeof followUpSettings>;
