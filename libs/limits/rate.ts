import { inDigits, Overloaded } from './limits.js';

/** Counts each caller's requests within the present second, and so remembers nobody for longer. */
export class RateLimit {
  private readonly counts = new Map<string, number>();
  private second = -1;

  constructor(private readonly perSecond: number) {}

  /** Counts a request, and gives its refusal if it is one too many. `now` is in milliseconds. */
  refusalOf(caller: string, now: number): Overloaded | undefined {
    const second = Math.floor(now / 1000);
    if (second !== this.second) this.counts.clear();
    this.second = second;
    const count = (this.counts.get(caller) ?? 0) + 1;
    this.counts.set(caller, count);
    if (count <= this.perSecond) return undefined;
    return new Overloaded(
      `${caller} is past the limit of requests a second, which is ${inDigits(this.perSecond)} ` +
        '(limits.requests_per_second): wait, or send more events in each request',
    );
  }
}
