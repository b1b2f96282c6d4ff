import { LIMITS, MIB } from '../limits/limits.js';
import { encode } from '../records/codec.js';
import type { Reward } from '../records/types.js';
import { sum } from '../stats/sum.js';

const KEPT = { attributeCharacters: MIB / 4, inferences: 1000 };

/** Three for each character of an id, and a step's reward beside it. */
const MOST_BYTES_PER_INFERENCE = 2 * 3 * 256 + 16;

const lengthOf = ([name, value]: [string, string]): number => name.length + value.length + 2;

/**
 * A reward gathers the attributes and ids of all its inferences, and one that Kafka refused would
 * stop its partition for good. So it gives up its longest attributes and then, if it must, its steps.
 */
export function fitting(reward: Reward): Reward {
  const { inference_ids, attributes, excluded_reason } = reward;
  if (inference_ids.length === 1 || fits(reward)) return reward;
  let total = 0;
  const shortest = Object.entries(attributes)
    .sort((a, b) => lengthOf(a) - lengthOf(b))
    .filter((entry) => (total += lengthOf(entry)) <= KEPT.attributeCharacters);
  const lighter = { ...reward, attributes: Object.fromEntries(shortest) };
  if (fits(lighter)) return lighter;
  return {
    ...lighter,
    inference_ids: inference_ids.slice(0, KEPT.inferences),
    step_rewards: {},
    excluded_reason: excluded_reason ?? 'too_large',
  };
}

function fits(reward: Reward): boolean {
  const atMost =
    reward.inference_ids.length * MOST_BYTES_PER_INFERENCE +
    3 * sum(Object.entries(reward.attributes).map(lengthOf));
  return atMost <= LIMITS.eventBytes || encode(reward).length <= LIMITS.eventBytes;
}
