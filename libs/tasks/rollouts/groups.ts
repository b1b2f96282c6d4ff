/** Begins the id of each group, which is its conversation's too. Migration 0008 repeats it. */
export const GROUP_PREFIX = 'onpolicy-task-';

/**
 * An SQL condition that leaves out the evaluator's attempts. `source != 'synthetic'` leaves out more:
 * a client may send or import synthetic episodes of its own.
 */
export const NO_ATTEMPT = `NOT startsWith(conversation_id, '${GROUP_PREFIX}')`;

export const isAttempt = (episode: { conversation_id: string }): boolean =>
  episode.conversation_id.startsWith(GROUP_PREFIX);
