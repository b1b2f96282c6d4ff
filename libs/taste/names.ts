/** The feedback that the scorer adds to an inference: the reward model's score. */
export const TASTE = 'onpolicy.taste';

export const scoreIdOf = (inferenceId: string): string => `${inferenceId}:${TASTE}`;

/** The feedback by which a person says that they prefer its episode to another. */
export const PREFERRED = 'onpolicy.preferred';

/** In place of a scope: the pooled model, and the episodes that name no scope. No scope is empty. */
export const NO_SCOPE = '';
