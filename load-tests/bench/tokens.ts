import type { Random } from '../../libs/model/random.js';

/** That of Qwen2.5-Coder. */
const VOCABULARY = 151_643;

/** Token ids by Zipf's law. A tokenizer's common tokens have the low ids, as they do here. */
export function tokensOf(count: number, random: Random): number[] {
  // The shift flattens the head, so that the commonest token is about one in fifty.
  const shift = 5;
  const span = Math.log((VOCABULARY + shift) / shift);
  return Array.from({ length: count }, () => Math.floor(shift * Math.expm1(span * random())));
}

/** A server reports 32-bit floats with all their digits, and most are near zero. */
export function logprobsOf(count: number, random: Random): number[] {
  return Array.from({ length: count }, () =>
    Math.fround(-4 * random() * random() * random() * random()),
  );
}

/** Shaped as a UUID, and as scattered. */
export function idOf(random: Random): string {
  const hex = (): string => (2 ** 32 + Math.floor(random() * 2 ** 32)).toString(16).slice(1);
  const [a, b, c, d] = [hex(), hex(), hex(), hex()];
  return [a, b.slice(0, 4), b.slice(4), c.slice(0, 4), c.slice(4) + d].join('-');
}
