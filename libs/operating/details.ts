import type { Policy } from '../config/config.js';
import { liveOf, type Cycle, type Release } from '../release/release.js';
import { settingsOf, type RewardSettings } from '../rewards/settings.js';

/** The answer to `GET /v1/policies/{name}`: what is too long for the status of every policy. */
export interface PolicyDetails {
  name: string;
  /** The promoted checkpoints that were not rolled back, oldest first. */
  lineage: string[];
  live: string;
  /** Why training is halted, if it is. */
  halted: string | null;
  phase: Cycle['phase'];
  batches: number;
  /** As a configuration would state it, with no preset. */
  reward: RewardSettings;
  reward_version: string;
}

export function detailsOf({ name, reward }: Policy, release: Release): PolicyDetails {
  const { lineage, cycle, batches, halt } = release;
  return {
    name,
    lineage: lineage.map(({ checkpoint }) => checkpoint),
    live: liveOf(release),
    halted: halt?.reason ?? null,
    phase: cycle.phase,
    batches,
    reward: settingsOf(reward),
    reward_version: reward.reward_version,
  };
}
