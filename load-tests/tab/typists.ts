import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';
import type { SourceFile } from './corpus.js';

/** A moment at which a simulated user stops typing, and the editor asks for a suggestion. */
export interface Pause {
  readonly user_id: string;
  /** The text just before the cursor. */
  readonly prompt: string;
  /** What the user is going to type: the file from the cursor to its end. */
  readonly rest: string;
}

export type Reaction = 'accepted' | 'rejected' | 'not_shown';

export interface Typists {
  /** Drawn uniformly from the places not yet used, so nothing is gained by memorising. */
  next(): Pause;
}

const USERS = 200;
const PROMPT_LENGTH = 150;

/**
 * The end of a word or of a run of punctuation. Byte-level tokenizers split there too, so a prompt
 * never stops inside a token. They keep `'s` and its like whole, hence no pause between an
 * apostrophe and a letter.
 */
const WORD_END = /[\p{L}\p{N}](?![\p{L}\p{N}_$])|[^\s\p{L}\p{N}_$'](?=[\p{L}\p{N}])|\S(?=\s)/gu;

/** Line by line, which is right for all but a few strings and unstarred block comments. */
const COMMENT = /^[ \t]*(?:\/\*|\*).*|(?<!\S)\/\/.*/gm;

/** Simulated users who type `files`. The same files and seed give the same pauses. */
export function createTypists(files: readonly SourceFile[], seed: number): Typists {
  const random = mersenne(seed);
  const unused = files.flatMap(({ text }) => cursorsIn(text).map((cursor) => ({ text, cursor })));
  const total = unused.length;
  return {
    next() {
      if (unused.length === 0) {
        throw new Error(`The simulated users have made all ${total} pauses: run fewer episodes`);
      }
      const index = uniformInt(random, 0, unused.length - 1);
      const { text, cursor } = unused[index]!;
      unused[index] = unused.at(-1)!;
      unused.pop();
      return {
        user_id: `simulated-${uniformInt(random, 1, USERS)}`,
        prompt: promptBefore(text, cursor),
        rest: text.slice(cursor),
      };
    },
  };
}

/** A simulated user takes a suggestion only when it is exactly what they were going to type. */
export function react(pause: Pause, suggestion: string): Reaction {
  if (suggestion === '') return 'not_shown';
  return pause.rest.startsWith(suggestion) ? 'accepted' : 'rejected';
}

function cursorsIn(text: string): number[] {
  const code = text.replace(COMMENT, (comment) => ' '.repeat(comment.length));
  return Array.from(code.matchAll(WORD_END), (match) => match.index + match[0].length);
}

function promptBefore(text: string, cursor: number): string {
  // The cut can fall inside a surrogate pair, half of which is not text.
  return text.slice(Math.max(0, cursor - PROMPT_LENGTH), cursor).replace(/^\p{Surrogate}/u, '');
}
