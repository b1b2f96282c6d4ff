import type { Random } from '../random.js';

export interface Sampling {
  /** 0 always takes the likeliest token. */
  readonly temperature: number;
  /** Keeps this many of the likeliest tokens; 0 keeps all. */
  readonly topK: number;
  /** Of those, keeps the fewest whose share of the probability reaches this. */
  readonly topP: number;
}

export interface Choice {
  readonly token: number;
  /** Under the distribution that was drawn from: after temperature and truncation. */
  readonly logprob: number;
}

export interface Draw extends Choice {
  /** The likeliest tokens that could have been drawn, likeliest first. */
  readonly top: readonly Choice[];
}

/** Draws one token, and lists up to `topCount` of the likeliest beside it. */
export function draw(
  logits: Float32Array,
  { temperature, topK, topP }: Sampling,
  topCount: number,
  random: Random,
): Draw {
  let best = 0;
  for (let token = 1; token < logits.length; token++) {
    if (logits[token]! > logits[best]!) best = token;
  }
  const highest = logits[best]!;
  if (!Number.isFinite(highest)) throw new Error('the model gave logits that are not finite');
  if (temperature === 0) {
    const certain = { token: best, logprob: 0 };
    return { ...certain, top: topCount > 0 ? [certain] : [] };
  }

  const weights = new Float64Array(logits.length);
  for (let token = 0; token < logits.length; token++) {
    weights[token] = Math.exp((logits[token]! - highest) / temperature);
  }
  if (topK > 0 || topP < 1) truncate(weights, topK, topP);
  const total = sum(weights);
  if (Number.isNaN(total)) throw new Error('the model gave logits that are not finite');

  const choice = (token: number): Choice => ({ token, logprob: Math.log(weights[token]! / total) });
  const top = likeliest(weights, topCount).map(choice);
  let remaining = random() * total;
  for (let token = 0; token < weights.length; token++) {
    remaining -= weights[token]!;
    if (remaining < 0) return { ...choice(token), top };
  }
  // Rounding can leave a sliver past the last token.
  return { ...choice(best), top };
}

/** Sets the weight of every token outside top-k, then outside top-p, to zero. */
function truncate(weights: Float64Array, topK: number, topP: number): void {
  const ranked = weights
    .toSorted()
    .reverse()
    .subarray(0, topK > 0 ? topK : undefined);
  const wanted = topP * sum(ranked);
  let last = 0;
  for (let kept = ranked[0]!; kept < wanted && last < ranked.length - 1;) kept += ranked[++last]!;

  // Tokens that tie with the last one kept stay too, so that token order decides nothing.
  const threshold = ranked[last]!;
  for (let token = 0; token < weights.length; token++) {
    if (weights[token]! < threshold) weights[token] = 0;
  }
}

/**
 * Of the tokens that weigh more than `floor`. An insertion into a short list, since sorting a
 * vocabulary costs more than a small model.
 */
export function likeliest(weights: ArrayLike<number>, count: number, floor = 0): number[] {
  const top: number[] = [];
  for (let token = 0; count > 0 && token < weights.length; token++) {
    const weight = weights[token]!;
    if (weight <= floor) continue;
    top.splice(top.findLastIndex((other) => weights[other]! >= weight) + 1, 0, token);
    if (top.length > count) top.pop();
    if (top.length === count) floor = weights[top.at(-1)!]!;
  }
  return top;
}

function sum(values: Float64Array): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i]!;
  return total;
}
