import { z } from 'zod';
import type { ForgottenBatch } from '../records/types.js';
import type { Kind } from './hashes.js';
import type { Taught } from './learners.js';

const name = z.string().min(1, 'must not be empty').optional();

export const forgetRequest = z
  .strictObject({
    user_id: name,
    scope: name,
    conversation_id: name,
    dry_run: z.boolean().default(false).describe('Say what it would remove, and change nothing.'),
  })
  .refine(
    ({ user_id, scope, conversation_id }) =>
      [user_id, scope, conversation_id].filter(Boolean).length === 1,
    'give exactly one of user_id, scope and conversation_id',
  );

export type ForgetRequest = z.output<typeof forgetRequest>;

export const COUNTED = [
  'conversations',
  'episodes',
  'inferences',
  'signals',
  'hints',
  'dead_letters',
  'batches',
  'conventions',
  'reward_models',
] as const;

/** What came of a request to forget. Only `related` repeats the identifier. */
export interface Forgotten {
  kind: Kind;
  /** Its hash, as in the tombstone. */
  subject: string;
  dry_run: boolean;
  /** Whether anything of the subject was found. */
  matched: boolean;
  /** When it was last asked for before, if it was. */
  forgotten_before: number | null;
  removed: Record<(typeof COUNTED)[number], number>;
  /** How many scopes its conversations lie in. */
  scopes: number;
  /** What stays, and may have been meant too: the scopes below it, or its id under a key's prefix. */
  related: string[];
  /** These two cover the earlier requests too. */
  batches: (ForgottenBatch & { abandoned: boolean })[];
  checkpoints: Taught[];
  /** When the last of its records is due to leave the log. */
  log_expires_at: number;
}
