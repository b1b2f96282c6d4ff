import { z } from 'zod';
import { CHEATED, PASSED } from '../../cheating/feedback.js';
import type { RewardSettings } from '../../rewards/settings.js';
import { timeLimit } from '../../sandbox/settings.js';

export const taskSettings = z.strictObject({
  files: z.array(z.string().min(1)).default([]),
  share: z.number().gt(0).max(1).default(0.2),
  attempts: z.int().min(2).max(64).default(4),
  temperature: z.number().gt(0).max(2).default(1),
  concurrency: z.int().min(1).max(256).default(1),
  timeout: timeLimit.prefault('2m'),
});

export type TaskSettings = z.output<typeof taskSettings>;

/** The share of a batch's episodes that are to be attempts. */
export const shareOf = ({ files, share }: TaskSettings): number => (files.length > 0 ? share : 0);

/** No episode but an attempt has these feedbacks, so they change no other's reward. */
export function payingForTasks(reward: RewardSettings, tasks: TaskSettings): RewardSettings {
  if (shareOf(tasks) === 0) return reward;
  const own = reward.feedback ?? {};
  const passed = own[PASSED] ?? { weight: 1, missing: 0 };
  return {
    ...reward,
    feedback: { ...own, [PASSED]: passed, [CHEATED]: { weight: -1, missing: 0 } },
  };
}
