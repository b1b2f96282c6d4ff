import type { Adapter } from '../libs/model/adapter.js';
import { llamaFeeds } from '../libs/model/feeds.js';
import { gradients } from '../libs/model/graph/gradients.js';
import { apply, input, mul, type Feeds, type Graph } from '../libs/model/graph/nodes.js';
import { llama } from '../libs/model/llama.js';
import type { Model } from '../libs/model/model.js';
import type { Tensor } from '../libs/model/tensor.js';

/** Each next token's logprob as `logprobs`, and their sum's gradient for each LoRA matrix. */
export function scoring(
  { config }: Model,
  adapter: Adapter,
  sequences: readonly (readonly number[])[],
): { graph: Graph; feeds: Feeds } {
  const { logits, matrices } = llama(config);
  const targets = input('targets', 'int32');
  const chosen = apply('GatherElements', [apply('LogSoftmax', [logits]), targets], { axis: 1 });
  const logprobs = mul(chosen, input('is_real'));
  const found = Object.entries(gradients(logprobs, matrices));

  const { feeds, picksPerRow } = llamaFeeds(
    sequences.map((tokens) => ({ tokens, start: 0, picks: [...tokens.keys()].slice(0, -1) })),
    adapter,
  );
  const next = sequences.flatMap((tokens) =>
    Array.from({ length: picksPerRow }, (_, at) => tokens[at + 1]),
  );
  const shape = [next.length, 1];
  return {
    graph: { logprobs, ...Object.fromEntries(found.map(([name, dy]) => [`d ${name}`, dy])) },
    feeds: {
      ...feeds,
      targets: { data: Int32Array.from(next, (token) => token ?? 0), shape },
      is_real: { data: Float32Array.from(next, (token) => Number(token !== undefined)), shape },
    },
  };
}

/** The length of the difference, as a share of the length of what was expected. */
export function relativeGap(actual: Tensor, expected: Tensor): number {
  const sum = (of: (value: number, at: number) => number): number =>
    expected.data.reduce((total, value, at) => total + of(value, at) ** 2, 0);
  return Math.sqrt(sum((value, at) => actual.data[at]! - value) / sum((value) => value));
}
