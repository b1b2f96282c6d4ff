import { z } from 'zod';
import { sum } from '../stats/sum.js';
import { UNITS } from '../text/durations.js';

export { formatDuration } from '../text/durations.js';

const UNIT = 'ms|(?:millisecond|second|sec|minute|min|hour|hr|day|week)s?|[smhdw]';
const PART = new RegExp(`(\\d{1,9}(?:\\.\\d+)?)\\s?(${UNIT})`, 'gi');
const DURATION = new RegExp(`^\\s*(?:${PART.source}\\s*)+$`, 'i');
const EXPECTED = 'must be a duration with a unit, such as 500ms, 30s, 30m, 24h or 7d';
const LONGEST_MS = 3650 * 864e5;

/** Written with units, as in `30s`, `2 hours` or `1h30m`, and read as milliseconds. */
export const duration = z
  .string(EXPECTED)
  .regex(DURATION, EXPECTED)
  .refine((text) => !/\d\s?M(?![a-zA-Z])/.test(text), 'M could be months; write m, or d for days')
  .transform((text) => {
    const parts = [...text.toLowerCase().matchAll(PART)];
    return Math.round(sum(parts.map(([, amount, unit]) => Number(amount) * lengthOf(unit!))));
  })
  .refine((ms) => ms > 0 && ms <= LONGEST_MS, 'must be from 1ms to 3650d');

function lengthOf(unit: string): number {
  return UNITS[/^(ms|milli)/.test(unit) ? 'ms' : unit[0]!]!;
}
