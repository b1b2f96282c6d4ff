import { hash } from 'node:crypto';
import { idWithin } from '../access/ids.js';
import { scopePolicyName } from '../scopes/names.js';
import { canaryOf, liveOf, rootOf, type Release } from './release.js';

export const ARMS = ['live', 'canary', 'holdback'] as const;

/** Who answers one user. `policy`, `checkpoint`, `arm` and `rollout_id` go on the inference. */
export interface Assignment {
  policy: string;
  checkpoint: string;
  /** The checkpoint's name on the model server. Null when the pipeline knows no server. */
  model: string | null;
  /** Only for a model that is deployed elsewhere: its server, in place of the pipeline's own. */
  url?: string;
  /** Null for a caller who gave no id to draw by, and so is in no comparison. */
  arm: (typeof ARMS)[number] | null;
  /** Shared by the arms that are being compared. Null while there is no canary. */
  rollout_id: string | null;
}

export interface Arm extends Omit<Assignment, 'policy'> {
  arm: (typeof ARMS)[number];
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
  /** Whose id draws the lot. A user who has none is stood in for by the conversation. */
  unit: Release['assignment']['unit'];
  /** The last has a share of 1. */
  arms: Arm[];
  /** With `scope_adapters`: by its name, the split of each scope's own policy, which replaces this. */
  scopes?: Record<string, Split>;
  /** Of the key that asked. Every caller is in it, and a conversation draws by its id as stored. */
  scope?: string;
}

/**
 * A user's or conversation's lot, from 0 up to 1: the first four bytes, big-endian, of the SHA-256 of the UTF-8 text
 * `salt:id`, over 2^32. Clients in other languages repeat this, so it can never change.
 */
export function draw(salt: string, id: string): number {
  return parseInt(hash('sha256', `${salt}:${id}`).slice(0, 8), 16) / 2 ** 32;
}

export interface Caller {
  user_id?: string | null | undefined;
  conversation_id?: string | null | undefined;
  scope?: string | null | undefined;
}

/** The first arm whose share is above the caller's lot. A rising share therefore only adds callers. */
export function assign(split: Split, caller: Caller): Assignment {
  const scope = split.scope ?? caller.scope;
  const own = scope ? split.scopes?.[scopePolicyName(split.policy, scope)] : null;
  const { policy, unit, arms } = own ?? split;
  const conversation = caller.conversation_id && idWithin(split.scope, caller.conversation_id);
  const id = (unit === 'user' ? caller.user_id : null) ?? conversation;
  const live = arms.at(-1)!;
  const { checkpoint, model, url, arm, rollout_id } = id
    ? (arms.find(({ salt, share }) => draw(salt, id) < share) ?? live)
    : { ...live, arm: null, rollout_id: null };
  return { policy, checkpoint, model, ...(url && { url }), arm, rollout_id };
}

/**
 * Each candidate has its own salt, so that the same users do not bear every canary. The holdback
 * has one for good, so that its users never meet a checkpoint.
 */
export function splitOf(release: Release, modelOf: (checkpoint: string) => string | null): Split {
  const { policy, assignment } = release;
  const canary = canaryOf(release);
  const armOf = (arm: Arm['arm'], checkpoint: string, share: number): Arm => ({
    arm,
    checkpoint,
    model: modelOf(checkpoint),
    rollout_id: canary?.rollout_id ?? null,
    salt: `${policy}/${arm === 'holdback' ? arm : checkpoint}`,
    share,
  });
  const arms = [
    ...(assignment.holdback > 0 ? [armOf('holdback', rootOf(release), assignment.holdback)] : []),
    ...(canary ? [armOf('canary', canary.checkpoint, canary.share)] : []),
    armOf('live', liveOf(release), 1),
  ];
  return { policy, unit: assignment.unit, arms };
}
