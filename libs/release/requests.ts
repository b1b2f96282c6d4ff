import { isCleared, trialOf, type Release } from './release.js';

/** An operator may cut a canary short, but can overrule neither the gate nor the probe. */
export function whyNotPromote(state: Release): string | null {
  const trial = trialOf(state);
  if (!trial) return `${state.policy} has no candidate`;
  if (state.halt) return `${state.policy} is halted; resume it first`;
  const { checkpoint } = trial.candidate;
  return isCleared(trial) ? null : `${checkpoint} has not passed the gate and the probe`;
}
