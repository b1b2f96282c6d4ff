import type { Deleter } from './deleting.js';

/** A minute with no reward left has no fingerprint to differ from, so the views would go on counting it. */
export const VANISHED = `(policy, minute) NOT IN (
  SELECT policy, toStartOfMinute(arrived_at) AS start FROM raw_rewards_by_arrival GROUP BY policy, start)`;

/** By table, the columns that tell its rows apart, and those rows whose source is no longer as it was. */
export const OUTDATED = {
  // A count that has fallen could rise to the same number again.
  settled_lots: [
    'kind, lot, fingerprint',
    `(kind, lot, fingerprint) NOT IN (
       SELECT 'inference', lot, count() FROM raw_event_keys GROUP BY lot
       UNION ALL SELECT 'reward', lot, sum(copy) FROM raw_rewards_by_arrival GROUP BY lot)`,
  ],
  settled_repeats: [
    'copy',
    'copy NOT IN (SELECT copy FROM raw_rewards_by_arrival WHERE copy IN (SELECT copy FROM settled_repeats))',
  ],
  settled_minutes: [
    'policy, minute, fingerprint',
    `(policy, minute) IN (SELECT policy, minute FROM unsettled_minutes) OR ${VANISHED}`,
  ],
} as const;

/** After rewards or observations were deleted, drops what settling.ts had worked out from them. */
export async function unsettle(deleter: Deleter): Promise<void> {
  for (const [table, [columns, where]] of Object.entries(OUTDATED)) {
    await deleter.deleteFound(table, columns, where);
  }
}
