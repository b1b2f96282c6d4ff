import { formatDuration } from '../config/duration.js';
import { FEWEST_EPISODES, type BatchSettings } from './settings.js';

export interface Size {
  episodes: number;
  /** Those that the model wrote, which are the ones that it is trained on. */
  tokens: number;
  first_arrival: number;
}

/** Why a cohort that is whole up to `until` is to be sealed, if it is. */
export function triggerOf(size: Size, until: number, settings: BatchSettings): string | null {
  const { min_episodes, min_tokens = Infinity, max_wait = Infinity } = settings;
  if (size.episodes < FEWEST_EPISODES) return null;
  if (size.episodes >= min_episodes) return `${min_episodes} episodes are ready`;
  if (size.tokens >= min_tokens) return `${min_tokens} tokens are ready`;
  return until - size.first_arrival >= max_wait
    ? `its first episode has waited ${formatDuration(max_wait)}`
    : null;
}

export function describeTriggers({ min_episodes, min_tokens, max_wait }: BatchSettings): string {
  const triggers = [
    `${min_episodes} episodes`,
    min_tokens && `${min_tokens} tokens`,
    max_wait && `${formatDuration(max_wait)} from the first episode`,
  ];
  return triggers.filter(Boolean).join(', or ');
}
