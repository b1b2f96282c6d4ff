import { z } from 'zod';
import { duration } from '../config/duration.js';
import type { ScopeAdapterSettings } from '../scopes/settings.js';

export const MODES = ['observe', 'train', 'release'] as const;
export type Mode = (typeof MODES)[number];
export const ACTIVE_MODES: readonly Mode[] = ['train', 'release'];

const numberOrOff = z
  .union([z.number().positive(), z.literal('off')], 'must be a number above 0, or off')
  .transform((given) => (given === 'off' ? null : given));

const limit = (value: number): z.ZodDefault<typeof numberOrOff> => numberOrOff.default(value);

const share = z.number().gt(0).lt(1);
const rises = (shares: number[]): boolean => shares.every((one, at) => one > (shares[at - 1] ?? 0));

const canarySettings = z.strictObject({
  unit: z.enum(['user', 'conversation']).default('user'),
  ramp: z
    .array(share)
    .max(10)
    .refine(rises, 'each share must be larger than the one before')
    .default([0.1, 0.5]),
  holdback: z.number().min(0).max(0.5).default(0.1),
  min_units: z.int().min(10).default(30),
  stage_time: duration.prefault('15m'),
  time_limit: duration.prefault('24h'),
  on_inconclusive: z.enum(['reject', 'ask']).default('reject'),
  margins: z
    .strictObject({
      reward: limit(0.03),
      edit_persistence: limit(0.03),
      dissatisfied: limit(0.03),
      latency: limit(0.15),
    })
    .prefault({}),
});

const monitorSettings = z.strictObject({
  invalid_calls: limit(0.05),
  edit_rate: limit(0.15),
  question_only: limit(0.15),
  silence: limit(0.35),
  length: limit(1),
  failed_calls: limit(0.03),
  excluded: limit(0.1),
});

/** A policy's settings that say how its candidates reach users. */
export const releaseSettings = {
  canary: canarySettings.prefault({}),
  monitors: monitorSettings.prefault({}),
  approval: z.boolean().default(false),
};

export type ReleaseSettings = z.output<z.ZodObject<typeof releaseSettings>> & {
  mode: Mode;
  scope_adapters?: ScopeAdapterSettings;
};
