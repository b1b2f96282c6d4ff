import { z } from 'zod';
import { duration, formatDuration } from '../config/duration.js';
import { termOf, type RewardDefinition } from '../rewards/definition.js';

export const tasteSettings = z.strictObject({
  every: duration.prefault('15m'),
  min_new_labels: z.int().min(1).default(20),
  history: duration.prefault('90d'),
  max_episodes: z.int().min(10).max(200_000).default(20_000),
  max_user_share: z.number().min(0.01).max(1).default(0.25),
  use_confidence: z.boolean().default(false),
});

export type TasteSettings = z.output<typeof tasteSettings>;

export const paysForTaste = (reward: RewardDefinition): boolean =>
  termOf(reward, 'taste') !== undefined;

/** A reward that pays for taste needs a model, so it turns the learning on. */
export function tasteUnder(
  reward: RewardDefinition,
  stated: TasteSettings | undefined,
): { taste?: TasteSettings } {
  return stated || paysForTaste(reward) ? { taste: stated ?? tasteSettings.parse({}) } : {};
}

/** The inverse of `tasteSettings`. */
export function statedTaste(settings: TasteSettings): z.input<typeof tasteSettings> {
  const { every, history } = settings;
  return { ...settings, every: formatDuration(every), history: formatDuration(history) };
}
