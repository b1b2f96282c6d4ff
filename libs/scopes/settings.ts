import { z } from 'zod';

export const scopeAdapterSettings = z.strictObject({
  min_episodes: z.int().min(1).default(2048),
  max_scopes: z.int().min(0).max(10_000).default(200),
  max_training: z.int().min(1).default(2),
  unit: z.enum(['user', 'conversation']).default('conversation'),
  holdback: z.number().gt(0).max(0.5).default(0.2),
  review_units: z.int().min(10).default(200),
});

export type ScopeAdapterSettings = z.output<typeof scopeAdapterSettings>;
