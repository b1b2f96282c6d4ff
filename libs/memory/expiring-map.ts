/** A map that forgets. It reads no clock: the caller brings the time. */
export class ExpiringMap<V> {
  private readonly entries = new Map<string, { value: V; expiresAt: number }>();

  get(key: string, now: number): V | undefined {
    const entry = this.entries.get(key);
    return entry && entry.expiresAt > now ? entry.value : undefined;
  }

  set(key: string, value: V, expiresAt: number): void {
    this.entries.delete(key); // Moves it to the end, so that the oldest come first.
    this.entries.set(key, { value, expiresAt });
  }

  /** Frees memory. It changes no answer of `get`. */
  sweep(now: number): void {
    for (const [key, { expiresAt }] of this.entries) {
      if (expiresAt > now) return;
      this.entries.delete(key);
    }
  }
}
