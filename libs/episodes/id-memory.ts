import { fingerprintOf, type Fingerprint } from './fingerprint.js';
import { IdIndex } from './id-index.js';
import { IdPages } from './id-pages.js';

/** Growing one index of many keeps each pause short, however much is held. */
const INDEXES = 256;

/**
 * Remembers a short text for each id of a conversation, until a time that the caller sets. There
 * may be hundreds of millions, so they lie outside the JavaScript heap, where the collector never
 * visits, and each id is known by a 96-bit fingerprint. Among a billion ids, the chance that any two
 * are confused is about 1 in 10^11.
 */
export class IdMemory {
  private readonly pages = new IdPages();
  private readonly indexes = new Array<IdIndex | undefined>(INDEXES).fill(undefined);

  get(conversationId: string, id: string, now: number): string | undefined {
    const key = fingerprintOf(conversationId, id);
    return this.indexOf(key).get(key, now);
  }

  set(conversationId: string, id: string, text: string, expiresAt: number): void {
    const key = fingerprintOf(conversationId, id);
    this.indexOf(key).set(key, text, expiresAt);
  }

  /** Frees memory. It changes no answer of `get`. */
  sweep(now: number): void {
    this.pages.dropExpired(now);
  }

  private indexOf(key: Fingerprint): IdIndex {
    return (this.indexes[key[2]! & (INDEXES - 1)] ??= new IdIndex(this.pages));
  }
}
