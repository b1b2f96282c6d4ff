import { z } from 'zod';
import { duration, formatDuration } from '../config/duration.js';

/** Earlier releases kept everything, so nothing goes until it is asked for. */
const kept = z
  .union([z.literal('forever'), duration], 'must be a duration such as 90d, or forever')
  .prefault('forever')
  .transform((age) => (age === 'forever' ? Infinity : age));

export const retentionSettings = z.strictObject({
  text: kept,
  episodes: kept,
  dead_letters: kept,
  uploads: kept,
});

/** In milliseconds, and infinite for `forever`. */
export type RetentionSettings = z.output<typeof retentionSettings>;

/** A shorter one would be a promise that the log's own copy breaks. */
export function findRetentionConflicts(settings: RetentionSettings, logMs: number): string[] {
  return (['text', 'episodes', 'dead_letters'] as const)
    .filter((key) => settings[key] < logMs)
    .map(
      (key) =>
        `retention.${key}: must not be below log.retention (${formatDuration(logMs)}), ` +
        'since the log holds the same: lower that too',
    );
}
