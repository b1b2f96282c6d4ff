import { randomInt } from 'node:crypto';
import { IdShard, type Fingerprint } from './id-shard.js';

/** Growing one shard at a time keeps each pause short, however much is held. */
const SHARDS = 256;

/** Unknown to senders, so that none can choose ids that crowd one place. */
const SEEDS = [0, 1, 2].map(() => randomInt(2 ** 31));

/**
 * Remembers a short text for each id of a conversation, until a time that the caller sets. There
 * may be hundreds of millions, so they lie outside the JavaScript heap, where the collector never
 * visits, and each id is known by a 96-bit fingerprint. Among a billion ids, the chance that any two
 * are confused is about 1 in 10^11.
 */
export class IdMemory {
  private readonly shards = new Array<IdShard | undefined>(SHARDS).fill(undefined);
  private readonly key: Fingerprint = new Int32Array(3);
  /** Whose fingerprint `key` is. An id is often used twice running. */
  private conversationId?: string;
  private id?: string;
  private swept = 0;

  get(conversationId: string, id: string, now: number): string | undefined {
    return this.shards[this.locate(conversationId, id)]?.get(this.key, now);
  }

  set(conversationId: string, id: string, text: string, now: number, expiresAt: number): void {
    const shard = (this.shards[this.locate(conversationId, id)] ??= new IdShard());
    shard.set(this.key, text, now, expiresAt);
  }

  /** Frees a shard that traffic has left. It changes no answer of `get`. */
  sweep(now: number): void {
    this.swept = (this.swept + 1) % SHARDS;
    if (this.shards[this.swept]?.isOver(now)) this.shards[this.swept] = undefined;
  }

  /** Sets `key`, and gives its shard's number. */
  private locate(conversationId: string, id: string): number {
    const { key } = this;
    if (conversationId !== this.conversationId || id !== this.id) {
      for (let lane = 0; lane < key.length; lane++) key[lane] = SEEDS[lane]!;
      absorb(key, conversationId);
      absorb(key, id);
      this.conversationId = conversationId;
      this.id = id;
    }
    return (key[2]! >>> 0) % SHARDS;
  }
}

/**
 * Each step can be undone, so no state is lost, and each lane feeds the next. The text's length
 * goes in too, and the last steps spread its end over all three lanes.
 */
function absorb(key: Fingerprint, text: string): void {
  let [a, b, c] = [key[0]!, key[1]!, key[2]!];
  const { length } = text;
  for (let at = 0; at < length + 6; at += 2) {
    const first = at < length ? text.charCodeAt(at) : length;
    const second = at + 1 < length ? text.charCodeAt(at + 1) : 0;
    a = Math.imul(a ^ first ^ (second << 16), 0x9e3779b1);
    a ^= a >>> 15;
    b = Math.imul(b + a, 0x85ebca6b);
    b ^= b >>> 13;
    c = Math.imul(c + b, 0xc2b2ae35);
    c ^= c >>> 16;
    a = (a + c) | 0;
  }
  key[0] = a;
  key[1] = b;
  key[2] = c;
}
