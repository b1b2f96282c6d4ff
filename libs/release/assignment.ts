import { createHash } from 'node:crypto';
import { liveOf, type Release } from './release.js';

export const ARMS = ['live', 'canary', 'holdback'] as const;

/** Who answers one user. `policy`, `checkpoint`, `arm` and `rollout_id` go on the inference. */
export interface Assignment {
  policy: string;
  checkpoint: string;
  /** The checkpoint's name on the model server. Null when the pipeline knows no server. */
  model: string | null;
  arm: (typeof ARMS)[number];
  /** Shared by the arms that are being compared. Null while there is no canary. */
  rollout_id: string | null;
}

export interface Arm extends Omit<Assignment, 'policy'> {
  /** Arms with different salts draw their users independently. */
  salt: string;
  /** Of the users that no earlier arm took. */
  share: number;
}

/**
 * All that an assignment depends on. It is data, so that a client which computes assignments
 * follows a ramp or a new arm without knowing the release's rules.
 */
export interface Split {
  policy: string;
  /** The last has a share of 1. */
  arms: Arm[];
}

/**
 * A user's lot, from 0 up to 1: the first four bytes, big-endian, of the SHA-256 of the UTF-8 text
 * `salt:user_id`, over 2^32. Clients in other languages repeat this, so it can never change.
 */
export function draw(salt: string, user_id: string): number {
  return createHash('sha256').update(`${salt}:${user_id}`).digest().readUInt32BE() / 2 ** 32;
}

/** The first arm whose share is above the user's lot. A rising share therefore only adds users. */
export function assign({ policy, arms }: Split, user_id: string): Assignment {
  const { checkpoint, model, arm, rollout_id } =
    arms.find(({ salt, share }) => draw(salt, user_id) < share) ?? arms.at(-1)!;
  return { policy, checkpoint, model, arm, rollout_id };
}

/** Each candidate has its own salt, so that the same users do not bear every canary. */
export function splitOf(release: Release, modelOf: (checkpoint: string) => string | null): Split {
  const { policy, cycle } = release;
  const canary = cycle.phase === 'evaluated' ? cycle.canary : undefined;
  const armOf = (arm: Arm['arm'], checkpoint: string, share: number): Arm => ({
    arm,
    checkpoint,
    model: modelOf(checkpoint),
    rollout_id: canary?.checkpoint ?? null,
    salt: `${policy}/${checkpoint}`,
    share,
  });
  const live = armOf('live', liveOf(release), 1);
  return {
    policy,
    arms: canary ? [armOf('canary', canary.checkpoint, canary.share), live] : [live],
  };
}
