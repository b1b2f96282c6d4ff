/**
 * A map that keeps at least the last `size` keys that were set or read, and at most twice as many.
 * It forgets a whole generation at once, so no use of it has anything to evict.
 */
export class Recent<V> {
  private young = new Map<string, V>();
  private old = new Map<string, V>();

  constructor(private readonly size: number) {}

  get(key: string): V | undefined {
    if (this.young.has(key)) return this.young.get(key);
    const value = this.old.get(key);
    if (value !== undefined) this.set(key, value);
    return value;
  }

  /** As `get`, but it does not count as a use of the key. */
  peek(key: string): V | undefined {
    return this.young.get(key) ?? this.old.get(key);
  }

  set(key: string, value: V): void {
    if (this.young.size >= this.size) [this.old, this.young] = [this.young, new Map<string, V>()];
    this.young.set(key, value);
  }
}
