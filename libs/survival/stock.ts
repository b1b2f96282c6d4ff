import { mix } from './characters.js';
import type { Tokens } from './tokens.js';

/** In tokens. */
const PHRASE = 3;

/**
 * Gives a function that says whether a token of `text` is its own word: a name that is in no phrase
 * of `other`. The phrases are kept as one bit each, so now and then an own word is missed.
 */
export function ownWords(text: Tokens, other: Tokens): (at: number) => boolean {
  const bits = Math.min(Math.max(Math.ceil(Math.log2(other.count + 1)) + 8, 16), 24);
  const bitOf = ({ ids }: Tokens, at: number): number =>
    Math.imul(mix(mix(mix(0, ids[at]!), ids[at + 1]!), ids[at + 2]!), 0x9e3779b1) >>> (32 - bits);
  let phrases: Uint8Array | undefined;
  const collect = (): Uint8Array => {
    const found = new Uint8Array(1 << (bits - 3));
    for (let at = 0; at + PHRASE <= other.count; at++) {
      const bit = bitOf(other, at);
      found[bit >>> 3]! |= 1 << (bit & 7);
    }
    return found;
  };
  return (at) => {
    if (!text.isName[at]) return false;
    phrases ??= collect();
    for (
      let from = Math.max(0, at - PHRASE + 1);
      from <= at && from + PHRASE <= text.count;
      from++
    ) {
      const bit = bitOf(text, from);
      if (phrases[bit >>> 3]! & (1 << (bit & 7))) return false;
    }
    return true;
  };
}
