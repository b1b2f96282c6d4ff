import { Recent } from '../memory/recent.js';
import { digestOfReply, type LastReply, type Said } from './history.js';
import { digest, freshId } from './ids.js';

/** A reply that this gateway gave. */
export interface Given {
  conversation: string;
  episode: string;
  checkpoint: string;
  inference: string;
  toolCallId: string | undefined;
  cancelled: boolean;
  /** Whether a later request has built on it, and whether such a request was answered. */
  next: 'none' | 'asked' | 'answered';
}

const REMEMBERED = 100_000;

/** Of one reply to the same messages, as greedy sampling gives. */
const MAX_TWINS = 16;

/** A shorter reply, such as "Done.", says too little about where it was given. */
const DISTINCTIVE_LENGTH = 40;

/** The replies that this gateway gave last, by what a client will show of them. It holds no text. */
export class Replies {
  private readonly exact = new Recent<Given[]>(REMEMBERED);
  private readonly loose = new Recent<Given>(REMEMBERED);

  /** Returns the inference's id: the reply's digest, which any gateway can work out again. */
  add(seed: string, prompt: string, said: Said, reply: Omit<Given, 'inference'>): string {
    const key = digestOfReply(prompt, said);
    const twins = this.exact.get(key) ?? [];
    const given = { inference: twins.length > 0 ? freshId() : key, ...reply };
    this.exact.set(key, [given, ...twins.slice(0, MAX_TWINS - 1)]);
    // The client of a cancelled stream holds only a part of what was sent.
    if (reply.cancelled) this.loose.set(digest(prompt, 'cancelled'), given);
    else if (isDistinctive(said)) this.loose.set(looseKey(seed, said), given);
    return given.inference;
  }

  /** Of twins, the one with the same tool call, or else the newest that nobody has taken up. */
  find(last: LastReply): Given | undefined {
    const twins = this.exact.get(last.digest);
    if (!twins) return this.loose.get(digest(last.prompt, 'cancelled'));
    const id = last.toolCalls[0]?.id;
    const same = twins.filter(({ toolCallId }) => toolCallId === id);
    const candidates = same.length > 0 ? same : twins;
    return candidates.find(({ next }) => next === 'none') ?? candidates[0];
  }

  /** By the reply alone, for a client that has shortened or rewritten the messages before it. */
  findLoosely(seed: string, last: Said): Given | undefined {
    return isDistinctive(last) ? this.loose.get(looseKey(seed, last)) : undefined;
  }
}

function isDistinctive({ text, toolCalls }: Said): boolean {
  return text.length >= DISTINCTIVE_LENGTH || Boolean(toolCalls[0]?.id);
}

function looseKey(seed: string, said: Said): string {
  return digestOfReply(digest(seed, said.toolCalls[0]?.id ?? ''), said);
}
