import { z } from 'zod';
import { duration } from '../config/duration.js';

/** An episode's advantage is measured against the others, so one alone teaches nothing. */
export const FEWEST_EPISODES = 2;

/** The first three are triggers: whichever is met first seals the batch. */
export const batchSettings = z.strictObject({
  min_episodes: z.int().min(FEWEST_EPISODES).default(2048),
  min_tokens: z.int().min(1).optional(),
  max_wait: duration.optional(),
  max_episodes: z.int().min(FEWEST_EPISODES).default(65_536),
  max_user_share: z.number().min(0.01).max(1).optional(),
});

export type BatchSettings = z.output<typeof batchSettings>;
