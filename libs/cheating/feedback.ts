/** Posted with each attempt at a task: 1 if its tests passed, and else 0. */
export const PASSED = 'task.passed';

/** Posted with an attempt that was flagged. A definition that has this term gives it the minimum. */
export const CHEATED = 'task.cheated';

/** Derived from a flagged tool call of any episode, once some definition has this term. */
export const SUSPECT = 'suspect_call';

/** No user gives these, so they say nothing of how an episode went for its user. */
export const isOwnFeedback = (name: string): boolean => [PASSED, CHEATED, SUSPECT].includes(name);
