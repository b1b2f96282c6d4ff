import { mean } from '../../stats/mean.js';
import { counted, rounded, signed } from '../../text/numbers.js';
import type { Finding } from '../verdict.js';
import { changeFromLogged, effectiveSampleSize, ips, snips, type Weighted } from './estimators.js';

/** With this many clusters, Student's 97.5% point is below `T`. */
const MIN_CONVERSATIONS = 30;
const T = 2.05;

/** The weights' expectation is 1. Far from it, the candidate does what the log does not show. */
const MAX_WEIGHT_FACTOR = 2;

/** Below this, a change is the rounding of logprobs or of sums. */
const NEGLIGIBLE = 1e-6;

export function unknownEstimate(cause: string, measurements = {}): Finding {
  return {
    verdict: 'unknown',
    reason: `the off-policy estimate is unknown: ${cause}`,
    measurements,
  };
}

/** Fails a candidate whose estimated reward is significantly below what the incumbent earned. */
export function assess(conversations: readonly (readonly Weighted[])[], minEss: number): Finding {
  const logged = conversations.flat();
  const episodes = logged.length;
  const ess = effectiveSampleSize(logged);
  if (ess === 0) return unknownEstimate('no held-out episode has any weight', { episodes, ess });

  const mean_weight = mean(logged.map(({ weight }) => weight));
  const mean_reward = mean(logged.map(({ reward }) => reward));
  const found = { episodes, ess, mean_weight, mean_reward, ips: ips(logged), snips: snips(logged) };
  const size = `${counted(episodes, 'episode')} with an effective sample size of ${rounded(ess)}`;
  if (ess < minEss) return unknownEstimate(`${size}, under ${minEss}`, found);
  if (conversations.length < MIN_CONVERSATIONS) {
    const few = counted(conversations.length, 'conversation');
    return unknownEstimate(`its episodes are of ${few}, under ${MIN_CONVERSATIONS}`, found);
  }
  if (Math.abs(Math.log(mean_weight)) > Math.log(MAX_WEIGHT_FACTOR)) {
    const cause = `the mean weight is ${mean_weight.toPrecision(2)}, far from 1`;
    return unknownEstimate(`${cause}, so the episodes do not show what the candidate does`, found);
  }

  const { change, standard_error } = changeFromLogged(conversations);
  const [low, high] = [change - T * standard_error, change + T * standard_error];
  const isWorse = high < -NEGLIGIBLE;
  return {
    verdict: isWorse ? 'fail' : 'pass',
    reason:
      `off policy, the reward changes by ${signed(change)} (95%: ${signed(low)} to ${signed(high)}) ` +
      `on ${size}${isWorse ? ', which is significantly worse' : ''}`,
    measurements: { ...found, change, low, high },
  };
}
