import { z } from 'zod';
import { judgeSettings } from '../judge/settings.js';
import { timeLimit } from '../sandbox/settings.js';

const suiteSettings = z.strictObject({
  file: z.string().min(1),
  margin: z.number().min(0).lt(1).default(0.05),
  concurrency: z.int().min(1).max(256).default(4),
  timeout: timeLimit.prefault('2m'),
});

const suiteName = z
  .string()
  .regex(/^[a-z0-9][\w.-]{0,63}$/i, 'a name is up to 64 letters, digits, dots, dashes and _');

const fileAlone = z
  .string()
  .min(1)
  .transform((file) => suiteSettings.parse({ file }));

const offPolicySettings = z.strictObject({
  min_ess: z.number().min(2).default(100),
  max_episodes: z.int().min(0).max(65_536).default(1024),
  max_tokens: z.int().min(1).max(10_000_000).default(500_000),
  timeout: timeLimit.prefault('10m'),
});

export const gateSettings = z.strictObject({
  max_kl: z.number().positive().default(0.5),
  suites: z
    .record(suiteName, z.union([fileAlone, suiteSettings]), {
      error: (issue) =>
        issue.code === 'invalid_type'
          ? 'must give each suite a name, as in `basics: basics.jsonl`'
          : undefined,
    })
    .default({}),
  judge: judgeSettings.optional(),
  held_out: z.int().min(0).default(0),
  off_policy: offPolicySettings.prefault({}),
});

export type SuiteSettings = z.output<typeof suiteSettings>;
export type OffPolicySettings = z.output<typeof offPolicySettings>;
