import { z } from 'zod';
import { duration } from '../config/duration.js';
import { isReleaseEvent, schemas } from '../records/schemas.js';

const TYPES = schemas.filter(isReleaseEvent).map(({ name }) => name);

/** An address that is told of release events. It may itself be a secret, as Slack's is. */
export const webhookSettings = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a password: use secret'),
  secret: z.string().min(1).optional(),
  events: z
    .array(z.enum(TYPES))
    .min(1)
    .default([
      'training_halted',
      'checkpoint_rolled_back',
      'coverage_changed',
      'approval_requested',
    ]),
  timeout: duration.refine((ms) => ms <= 3_600_000, 'must be at most 1h').prefault('10s'),
  give_up_after: duration.prefault('24h'),
});

export type WebhookSettings = z.output<typeof webhookSettings>;
