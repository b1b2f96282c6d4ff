import type { Adapter } from './adapter.js';
import type { Feeds } from './graph/nodes.js';
import { scalar, zeros } from './tensor.js';

/** Consecutive tokens of one sequence. */
export interface Span {
  readonly tokens: ArrayLike<number>;
  /** The position of the first token in its sequence. */
  readonly start: number;
  /** The indices in `tokens` after which the next token's logits are wanted. */
  readonly picks: readonly number[];
}

export interface PaddedSpans {
  readonly feeds: Feeds;
  /** Every row is padded to this many tokens. */
  readonly length: number;
  /** The logits of pick `p` of span `s` are row `s × picksPerRow + p`. */
  readonly picksPerRow: number;
}

/** The inputs of `llama`. Padding goes on the right, where causal attention never looks. */
export function llamaFeeds(spans: readonly Span[], adapter: Adapter): PaddedSpans {
  const rows = spans.length;
  const length = Math.max(...spans.map((span) => span.tokens.length));
  const picksPerRow = Math.max(...spans.map((span) => span.picks.length));
  const tokens = { data: new Int32Array(rows * length), shape: [rows * length] };
  const positions = zeros([rows, length]);
  const picks = zeros([rows, 1, picksPerRow, length]);
  const pickedPositions = zeros([rows, picksPerRow]);

  for (const [row, span] of spans.entries()) {
    tokens.data.set(span.tokens, row * length);
    for (let at = 0; at < length; at++) positions.data[row * length + at] = span.start + at;
    for (const [pick, at] of span.picks.entries()) {
      const slot = row * picksPerRow + pick;
      picks.data[slot * length + at] = 1;
      pickedPositions.data[slot] = span.start + at;
    }
  }

  const feeds = {
    ...adapter.matrices,
    lora_scale: scalar(adapter.alpha / adapter.rank),
    tokens,
    positions,
    picks,
    picked_positions: pickedPositions,
  };
  return { feeds, length, picksPerRow };
}
