// Tokens are most of all bytes, and few readers need their values. An id under 2^20 takes one to
// three bytes of Avro, as unpredictably as text goes, so these loops do not branch on its size. Each
// gives -1 if it meets any other number, which is then left to the general code.
import type { Inference, Topics } from './types.js';

/** Fewer are not worth packing. */
export const LEAST_PACKED = 64;
export const LARGEST_PACKED = 0xfffff;

/** Valid token ids, left as the items of an Avro array. */
export class PackedTokens {
  constructor(
    readonly length: number,
    readonly bytes: Buffer,
  ) {}

  some(test: (token: number) => boolean): boolean {
    const tokens = new Array<number>(this.length);
    readTokens(this.bytes, 0, tokens);
    return tokens.some(test);
  }
}

type TokenField = 'prompt_tokens' | 'prompt_suffix_tokens' | 'completion_tokens';

export type PackedInference = Omit<Inference, TokenField> &
  Record<TokenField, number[] | PackedTokens>;

/** An event of the usage topic whose tokens may be packed. */
export type PackedEvent = Exclude<Topics['usage'], Inference> | PackedInference;

/** Needs room for three bytes, and gives the token's end. */
export function writeToken(bytes: Buffer, at: number, token: number): number {
  const second = (63 - token) >>> 31;
  const third = (8191 - token) >>> 31;
  bytes[at] = ((token << 1) & 127) | (second << 7);
  bytes[at + 1] = ((token >> 6) & 127) | (third << 7);
  bytes[at + 2] = token >> 13;
  return at + 1 + second + third;
}

/** Fills `tokens`, and gives their end, which may lie past that of the bytes. */
export function readTokens(bytes: Buffer, start: number, tokens: number[]): number {
  let at = start | 0;
  let unusual = 0;
  for (let index = 0; index < tokens.length; index++) {
    const word = bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);
    const second = (word >> 7) & 1;
    const third = (word >> 15) & second;
    unusual |= (word & 1) | ((word >> 23) & third);
    tokens[index] =
      ((word & 127) | ((word >> 1) & (second * 0x3f80)) | ((word >> 2) & (third * 0x1fc000))) >> 1;
    at += 1 + second + third;
  }
  return unusual ? -1 : at;
}

/** The end of `count` tokens, found four bytes at a time. */
export function skipTokens(bytes: Buffer, start: number, count: number): number {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const lastWord = bytes.length - 4;
  let at = start | 0;
  let left = count | 0;
  // Bit 0 of each of its bytes says whether the number goes on after that byte.
  let previous = 0;
  let unusual = 0;
  for (; left > 4 && at <= lastWord; at += 4) {
    const word = words.getInt32(at, true);
    const goesOn = (word >>> 7) & 0x01010101;
    const follows = (goesOn << 8) | (previous >>> 24);
    const followsTwo = (goesOn << 16) | (previous >>> 16);
    // A first byte holds the sign, and a third must be the last.
    unusual |= (word & ~follows & 0x01010101) | (goesOn & follows & followsTwo);
    left -= 4 - (Math.imul(goesOn, 0x01010101) >>> 24);
    previous = goesOn;
  }
  while (at > start && bytes[at - 1]! > 127) at--;
  return unusual ? -1 : readTokens(bytes, at, new Array<number>(left));
}
