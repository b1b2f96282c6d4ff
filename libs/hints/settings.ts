import { z } from 'zod';
import { judgeSettings } from '../judge/settings.js';

/** The signals that a rule turns into a hint. */
export const RULES = ['invalid_call', 'correction', 'feedback'] as const;

const criticSettings = judgeSettings
  .omit({ name: true, give_up_after: true })
  .extend({ max_episodes: z.int().min(1).max(4096).default(64) });

export const hintSettings = z.strictObject({
  from: z.array(z.enum(RULES)).default([...RULES]),
  min_dissatisfied: z.number().min(0).max(1).default(0.5),
  feedback_names: z.array(z.string().min(1)).optional(),
  critic: criticSettings.optional(),
  teacher: z.string().min(1).optional(),
  every_inference: z.boolean().default(false),
});

export type HintSettings = z.output<typeof hintSettings>;
export type CriticSettings = z.output<typeof criticSettings>;

export function findHintConflicts(hints: HintSettings | undefined, trainer: string): string[] {
  if (!hints) return [];
  if (trainer !== 'builtin') {
    const misplaced = 'hints.teacher is for the built-in trainer: give yours its own, as --teacher';
    return hints.teacher ? [misplaced] : [];
  }
  return hints.every_inference && !hints.teacher
    ? ['hints.every_inference needs hints.teacher: with no hint, a model cannot teach itself']
    : [];
}
