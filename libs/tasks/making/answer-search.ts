import { createHash } from 'node:crypto';

const PIECE = 16;
/** Any code base holds a shorter body somewhere, and it gives nothing away. */
const SHORTEST = 2 * PIECE;
/** A compiler or a formatter changes a few pieces. */
const ENOUGH = 0.75;

const BASE = 31;
const TOP = Array.from({ length: PIECE }).reduce<number>((power) => Math.imul(power, BASE), 1);
const SIEVE_MASK = 2 ** 22 - 1;

/** Without what a formatter changes, or what a source map or a cache adds in quoting it. */
export function squeezed(code: string): string {
  return code.replace(/\\+[nrt]|[\s\\'"`;]/g, '');
}

export function fingerprintOf(code: string): string | undefined {
  const text = squeezed(code);
  if (text.length < SHORTEST) return undefined;
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** Calls back with the hash of every run of `PIECE` characters. */
function roll(text: string, take: (hash: number) => void): void {
  for (let at = 0, hash = 0; at < text.length; at++) {
    const leaving = at < PIECE ? 0 : Math.imul(text.charCodeAt(at - PIECE), TOP);
    hash = (Math.imul(hash, BASE) + text.charCodeAt(at) - leaving) | 0;
    if (at >= PIECE - 1) take(hash);
  }
}

interface Sought<Key> {
  key: Key;
  pieces: number;
}

/** Looks for many answers in one pass over a text. It finds a copy that was changed a little. */
export class AnswerSearch<Key> {
  private readonly owners = new Map<number, Sought<Key>[]>();
  private readonly sieve = new Uint8Array(SIEVE_MASK + 1);

  /** An answer may come in several spellings. */
  constructor(answers: Iterable<[Key, string]>) {
    for (const [key, answer] of answers) {
      const text = squeezed(answer);
      if (text.length < SHORTEST) continue;
      const pieces = new Set<number>();
      roll(text, (hash) => pieces.add(hash));
      const sought = { key, pieces: pieces.size };
      for (const hash of pieces) {
        this.sieve[hash & SIEVE_MASK] = 1;
        if (!this.owners.get(hash)?.push(sought)) this.owners.set(hash, [sought]);
      }
    }
  }

  /** The answers that the text holds. */
  within(text: string): Key[] {
    const seen = new Set<number>();
    roll(squeezed(text), (hash) => {
      if (this.sieve[hash & SIEVE_MASK] === 1) seen.add(hash);
    });
    const counts = new Map<Sought<Key>, number>();
    for (const hash of seen) {
      for (const each of this.owners.get(hash) ?? []) counts.set(each, (counts.get(each) ?? 0) + 1);
    }
    const found = [...counts].filter(([{ pieces }, count]) => count >= ENOUGH * pieces);
    return [...new Set(found.map(([{ key }]) => key))];
  }
}
