import { z } from 'zod';

/** As many as one request may hold: seven a second for the whole of an episode's four hours. */
export const maxEvents = z.int().min(1).max(10_000_000).default(100_000);

export const limitSettings = z.strictObject({
  /** The default is more than one gateway answered in any benchmark. */
  requests_per_second: z.int().min(1).default(20_000),
});

export type LimitSettings = z.output<typeof limitSettings>;
