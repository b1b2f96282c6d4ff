import { z } from 'zod';
import { duration } from '../config/duration.js';

/** Timers hold about 24 days, and a gate that waits a day on one task is of no use. */
export const timeLimit = duration.refine((ms) => ms <= 86_400_000, 'must be at most 24h');

export const sandboxSettings = z
  .strictObject({
    isolation: z.enum(['bubblewrap', 'runner', 'none']).default('bubblewrap'),
    bubblewrap: z.string().min(1).optional(),
    read_only: z.array(z.string().min(1)).default([]),
    runner: z.array(z.string()).min(1).optional(),
    timeout: timeLimit.prefault('30s'),
  })
  .refine(({ isolation, runner }) => (isolation === 'runner') === (runner !== undefined), {
    path: ['runner'],
    error: 'goes with `isolation: runner`: give both or neither',
  });

export type SandboxSettings = z.output<typeof sandboxSettings>;
