import type { ModelConfig } from '../model/config.js';
import type { Span } from '../model/feeds.js';

export const MEGABYTE = 2 ** 20;

/** Below this many tokens, a run spends more on reading the weights than padding would cost. */
const SMALL_RUN_TOKENS = 256;
/** Past that, a row that is padded by more than this share starts a new run. */
const MAX_PADDING = 0.15;

/** A pass that recomputes its layers holds about this many layers' values at once. */
const RECOMPUTED_LAYERS = 4;

/**
 * What one row adds to the peak of a backward run: the values that layers hold for their gradients,
 * and the vocabulary's logits. The factors count those values in the graph.
 */
export function rowBytes(
  config: ModelConfig,
  length: number,
  picks: number,
  recomputes = false,
): number {
  const { layers, hiddenSize, intermediateSize, heads, vocabularySize } = config;
  const held = recomputes ? Math.min(layers, RECOMPUTED_LAYERS) : layers;
  const perToken = layers * hiddenSize + held * (8 * hiddenSize + 5 * intermediateSize);
  const attention = (held + 4) * heads * length;
  const values = length * (perToken + attention) + picks * (6 * vocabularySize + length);
  return values * Float32Array.BYTES_PER_ELEMENT;
}

/** Whether some row exceeds the budget unless the layers are recomputed. */
export function needsRecomputing(
  rows: readonly Span[],
  config: ModelConfig,
  budgetMb: number,
): boolean {
  return rows.some(
    ({ tokens, picks }) => rowBytes(config, tokens.length, picks.length) > budgetMb * MEGABYTE,
  );
}

/** Groups rows of like length into runs that fit the budget. A row that exceeds it runs alone. */
export function microBatches<Row extends Span>(
  rows: readonly Row[],
  config: ModelConfig,
  budgetMb: number,
): Row[][] {
  const fits = (run: readonly Row[], row: Row): boolean => {
    const { length } = run[0]!.tokens;
    const isSmall = run.length * length < SMALL_RUN_TOKENS;
    if (!isSmall && row.tokens.length < (1 - MAX_PADDING) * length) return false;
    const picks = run.reduce((most, { picks }) => Math.max(most, picks.length), row.picks.length);
    return (run.length + 1) * rowBytes(config, length, picks) <= budgetMb * MEGABYTE;
  };

  const runs: Row[][] = [];
  for (const row of rows.toSorted((a, b) => b.tokens.length - a.tokens.length)) {
    const run = runs.at(-1);
    if (run && fits(run, row)) run.push(row);
    else runs.push([row]);
  }
  return runs;
}
