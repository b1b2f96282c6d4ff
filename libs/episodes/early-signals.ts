import TinyQueue from 'tinyqueue';
import type { ObservedSignal } from '../records/types.js';
import { keyOf } from './episode.js';
import type { Received } from './held-episode.js';

type Signal = Received<ObservedSignal>;

/** What a signal can wait for, within its conversation. */
export type Awaited = `episode:${string}` | `event:${string}` | 'any episode';

/** Signals that came before what they belong to. Each leaves once: released or expired. */
export class EarlySignals {
  private readonly waiting = new Map<string, Set<Signal>>();
  private readonly expiries = new TinyQueue<{ until: number; key: string; signal: Signal }>(
    [],
    (a, b) => a.until - b.until || a.signal.order - b.signal.order,
  );

  hold(signal: Signal, awaited: Awaited, until: number): void {
    const key = keyOf(signal.observation.conversation_id, awaited);
    // Its bytes may be a slice of a whole fetch, which it would keep in memory.
    signal.bytes = Buffer.from(signal.bytes);
    this.waiting.set(key, (this.waiting.get(key) ?? new Set<Signal>()).add(signal));
    this.expiries.push({ until, key, signal });
  }

  release(conversationId: string, awaited: Awaited): Signal[] {
    if (this.waiting.size === 0) return [];
    const key = keyOf(conversationId, awaited);
    const signals = [...(this.waiting.get(key) ?? [])];
    this.waiting.delete(key);
    return signals;
  }

  *expired(now: number): Generator<Signal> {
    while ((this.expiries.peek()?.until ?? Infinity) <= now) {
      const { key, signal } = this.expiries.pop()!;
      const signals = this.waiting.get(key);
      if (!signals?.delete(signal)) continue;
      if (signals.size === 0) this.waiting.delete(key);
      yield signal;
    }
  }
}
