import { z } from 'zod';
import { duration } from '../config/duration.js';

export const conventionSettings = z.strictObject({
  scopes: z.array(z.string().min(1)).optional(),
  max_tokens: z.int().min(32).max(2048).default(160),
  max_per_scope: z.int().min(1).max(100).default(24),
  min_episodes: z.int().min(3).max(100).default(5),
  min_users: z.int().min(1).max(100).optional(),
  min_share: z.number().min(0.25).max(1).default(0.5),
  lookback: duration.prefault('30d'),
  hold_out: z.number().min(0.01).max(0.5).default(0.2),
  min_gain: z.number().min(0).default(0.02),
  min_units: z.int().min(10).default(30),
  max_units: z.int().min(20).default(2000),
  interval: duration.prefault('5m'),
});

export type ConventionSettings = z.output<typeof conventionSettings>;

export const covers = ({ scopes }: ConventionSettings, scope: string): boolean =>
  scopes?.includes(scope) ?? true;
