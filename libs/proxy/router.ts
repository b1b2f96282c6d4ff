import type { Policy } from '../config/config.js';
import { keyOf } from '../episodes/episode.js';
import { ExpiringMap } from '../memory/expiring-map.js';
import { assign, splitOf, type Assignment } from '../release/assignment.js';
import { BASE, recentOf, rootOf, type Checkpoint, type Release } from '../release/release.js';
import { isScopePolicy } from '../scopes/names.js';
import { checkpointOf } from '../serving/routable.js';
import type { Turn } from './conversations.js';

/**
 * Who answers a call. Only an episode's first call has an arm: one that began before a canary did
 * was never assigned, and would bring the long episodes into one arm alone.
 */
export type Route = Pick<Assignment, 'checkpoint'> &
  Partial<Pick<Assignment, 'arm' | 'rollout_id'>>;

/** An episode that its client named. Its messages need not show how far it has come. */
export interface NamedEpisode {
  checkpoint?: string;
  /** How many inferences it has. */
  calls: number;
}

/** Chooses each call's checkpoint, as the assignment route and the SDK do. */
export class Router {
  /** By policy, so that each map's entries expire in order. */
  private readonly episodes = new Map<string, ExpiringMap<NamedEpisode>>();

  constructor(private readonly releaseOf: (policy: string) => Release) {}

  /** Null for the base. Ask at once: a checkpoint that was rolled back is forgotten. */
  checkpointOf({ name }: Policy, { checkpoint }: Route): Checkpoint | null {
    return checkpointOf(this.releaseOf(name), checkpoint);
  }

  /** Who answers when no server has a route's adapter: a scope's shared one, and then the base. */
  fallbackOf({ name }: Policy, { checkpoint }: Route): Route {
    const isOwn = isScopePolicy(checkpoint);
    return { checkpoint: isOwn ? rootOf(this.releaseOf(name)) : BASE };
  }

  /** An episode stays on the checkpoint that it began on, for as long as that may serve. */
  route(policy: Policy, turn: Turn, user: string | null, named?: NamedEpisode): Route {
    const release = this.releaseOf(policy.name);
    const split = splitOf(release, () => null);
    const { checkpoint, arm, rollout_id } = assign(split, {
      user_id: user,
      conversation_id: turn.conversation,
    });
    const isOwn = named?.checkpoint
      ? (candidate: string) => candidate === named.checkpoint
      : turn.isCheckpoint;
    const serving = [
      ...split.arms.map((each) => each.checkpoint),
      ...recentOf(release),
      // A scope's episode may have begun on the shared checkpoint before this one.
      ...(release.shared ? recentOf(release.shared) : []),
    ];
    const route = isOwn
      ? { checkpoint: serving.find(isOwn) ?? checkpoint }
      : { checkpoint, arm, rollout_id };
    if (named) named.checkpoint = route.checkpoint;
    return route;
  }

  named(policy: Policy, { conversation, episode }: Turn, now: number): NamedEpisode {
    const episodes = this.episodes.get(policy.name) ?? new ExpiringMap<NamedEpisode>();
    this.episodes.set(policy.name, episodes);
    const key = keyOf(conversation, episode);
    const named = episodes.get(key, now) ?? { calls: 0 };
    episodes.set(key, named, now + policy.max_age);
    return named;
  }

  sweep(now: number): void {
    for (const episodes of this.episodes.values()) episodes.sweep(now);
  }
}
