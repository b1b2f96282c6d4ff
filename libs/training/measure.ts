import type { Adapter } from '../model/adapter.js';
import type { Example } from './batch.js';
import { microBatches } from './micro-batches.js';
import type { Policy } from './policy.js';
import type { TrainingSettings } from './settings.js';

export type Forward = Pick<Policy, 'distributions' | 'model'>;

/** Evenly spaced rows, which any trainer can pick alike. */
export function sample(examples: readonly Example[], settings: TrainingSettings): Example[] {
  const length = Math.min(settings.measured_rows, examples.length);
  return Array.from({ length }, (_, at) => examples[Math.floor((at * examples.length) / length)]!);
}

/** For each example, the logprob that `adapter` gives each of its generated tokens. */
export async function logprobsOf(
  policy: Forward,
  adapter: Adapter,
  examples: readonly Example[],
  settings: TrainingSettings,
): Promise<number[][]> {
  const found = new Map<Example, number[]>();
  for (const rows of microBatches(examples, policy.model.config, settings.memory_mb)) {
    const distributions = await policy.distributions(rows, adapter);
    let slot = 0;
    for (const row of rows) {
      found.set(
        row,
        row.targets.map((token) => distributions[slot++]![token]!),
      );
    }
  }
  return examples.map((example) => found.get(example)!);
}

/** KL(child ‖ parent) and the child's entropy, as means over generated tokens. */
export async function measureDrift(
  policy: Forward,
  { parent, child }: { parent: Adapter; child: Adapter },
  examples: readonly Example[],
  settings: TrainingSettings,
): Promise<{ kl: number; entropy: number }> {
  let kl = 0;
  let entropy = 0;
  let tokens = 0;
  const measured = sample(examples, settings);
  for (const rows of microBatches(measured, policy.model.config, settings.memory_mb)) {
    const before = await policy.distributions(rows, parent);
    for (const [index, logprobs] of (await policy.distributions(rows, child)).entries()) {
      const parentLogprobs = before[index]!;
      for (let token = 0; token < logprobs.length; token++) {
        const logprob = logprobs[token]!;
        const probability = Math.exp(logprob);
        kl += probability * (logprob - parentLogprobs[token]!);
        entropy -= probability * logprob;
      }
      tokens++;
    }
  }
  // Rounding can take the KL of nearly equal adapters just below zero.
  return { kl: Math.max(0, kl / tokens), entropy: entropy / tokens };
}
