import { sum } from '../stats/sum.js';

/**
 * Each policy's newest live episodes of the last day, by what keeps them out of training. Rewards lie
 * in order of arrival, so only a bound on that spares a scan of all history.
 */
export const RECENT_EXCLUSIONS = `
  SELECT policy, excluded_reason, count() AS episodes
  FROM (
    SELECT policy, excluded_reason FROM rewards_by_arrival
    WHERE source = 'live' AND closed_at > now() - INTERVAL 1 DAY AND arrived_at > now() - INTERVAL 3 DAY
    ORDER BY closed_at DESC LIMIT 1000 BY policy
  )
  GROUP BY ALL ORDER BY episodes DESC, excluded_reason`;

export interface Exclusions {
  policy: string;
  excluded_reason: string | null;
  episodes: number;
}

const MIN_EPISODES = 10;
const LITTLE = 0.25;

const ADVICE: Partial<Record<string, (policy: string) => string>> = {
  greedy_sampling: (policy) => `set policies.${policy}.explore.share to sample some of its traffic`,
  unsupported_sampling: (policy) => `set policies.${policy}.explore.share to override some of it`,
  raw_logprobs: () => 'have the server return processed logprobs, or explore at temperature 1',
  no_tokens: () => '`onpolicy doctor` says whether the server returns token ids',
  no_logprobs: () => '`onpolicy doctor` says whether the server returns logprobs',
};

/** A policy that explores on a small share expects no more than that share to be trainable. */
export function warnOfLittleTrainable(
  { name, explore_share }: { name: string; explore_share: number },
  exclusions: Exclusions[],
): string | null {
  const rows = exclusions.filter(({ policy }) => policy === name);
  const total = sum(rows.map(({ episodes }) => episodes));
  const trainable = rows.find((row) => row.excluded_reason === null)?.episodes ?? 0;
  const expected = total * (explore_share > 0 ? Math.min(LITTLE, explore_share / 2) : LITTLE);
  if (total < MIN_EPISODES || trainable >= expected) return null;
  const commonest = rows.find((row) => row.excluded_reason !== null)!;
  const reason = commonest.excluded_reason!;
  const advice = Object.hasOwn(ADVICE, reason) && ADVICE[reason]!(name);
  return (
    `${name}: only ${trainable} of its last ${total} episodes are trainable, and ` +
    `${commonest.episodes} are excluded as ${reason}${advice ? `; ${advice}` : ''}`
  );
}
