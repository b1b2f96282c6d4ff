/** The brokers' clock: the last append time that one reported, plus what has elapsed since. */
export class BrokerClock {
  private originMs = performance.timeOrigin;
  private latest = 0;

  /** The answer's journey is left out, so that the estimate errs behind and never ahead. */
  observe(appendTime: number): void {
    this.originMs = appendTime - performance.now();
  }

  /** It never goes back. */
  now(): number {
    this.latest = Math.max(this.latest, Math.floor(this.originMs + performance.now()));
    return this.latest;
  }
}
