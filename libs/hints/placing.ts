// Served tokens are never decoded and encoded again: a hint's tokens are put between two of them.
import { InputError } from '../errors/errors.js';
import { openingOf, type Tokenizer } from '../model/tokenizer.js';

export interface Insertion {
  /** How many of the prompt's tokens come before it. */
  position: number;
  tokens: number[];
}

export type Placer = (prompt: readonly number[], text: string) => Insertion;

/**
 * In a chat, a hint ends the last message before the assistant's turn. A message of its own would
 * be out of turn for some templates. In a plain completion it comes first, and so parts no text
 * from its continuation.
 */
export function placerFor(tokenizer: Tokenizer): Placer {
  const handover = handoverOf(tokenizer);
  const opening = openingOf(tokenizer);
  return (prompt, text) => {
    const holds = (part: number[], start: number): boolean =>
      part.length > 0 && part.every((token, at) => prompt[start + at] === token);
    const position = prompt.findLastIndex((_, start) => holds(handover, start));
    if (position >= 0) return { position, tokens: tokenizer.encodePlain(`\n\n${text}`) };
    const tokens = tokenizer.encodePlain(`${text}\n\n`);
    return { position: holds(opening, 0) ? opening.length : 0, tokens };
  };
}

/** What the chat template writes between a message's text and the assistant's, if there is one. */
function handoverOf(tokenizer: Tokenizer): number[] {
  const chatOf = (content: string): number[] =>
    tokenizer.encodeChat({ messages: [{ role: 'user', content }] });
  try {
    const [one, other] = [chatOf('a'), chatOf('7')];
    const shift = other.length - one.length;
    return one.slice(one.findLastIndex((token, at) => token !== other[at + shift]) + 1);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
