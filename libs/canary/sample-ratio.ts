import { anyLook } from '../stats/sequential.js';
import { percent } from '../text/numbers.js';
import type { Evidence } from './evidence.js';

const ALPHA = 0.001;
/** The mismatch that the test is keenest for. */
const SCALE = 0.05;
/** With fewer expected on a side, a count is too far from normal. */
const MIN_EXPECTED = 10;

/**
 * Arms that are not of the sizes that they were drawn at have lost or gained units for some reason,
 * and that reason could explain any difference between them. Gives what is wrong, if anything is.
 */
export function findMismatch(
  { live, canary, holdback }: Evidence,
  shares: { share?: number; holdback: number },
): string | null {
  const others = live.units + canary.units;
  return (
    mismatchOf('canary', canary.units, others, shares.share ?? 0) ??
    mismatchOf('holdback', holdback.units, others + holdback.units, shares.holdback)
  );
}

function mismatchOf(arm: string, found: number, total: number, share: number): string | null {
  if (total * Math.min(share, 1 - share) < MIN_EXPECTED) return null;
  const error = Math.sqrt((share * (1 - share)) / total);
  if (Math.abs(found / total - share) <= error * anyLook(error, SCALE, ALPHA)) return null;
  return (
    `sample ratio mismatch: the ${arm} has ${found} of ${total} units, where ${percent(share)} ` +
    'were assigned. Check that every call is reported, with its user_id, and the arm, ' +
    'rollout_id and checkpoint that it was assigned'
  );
}
