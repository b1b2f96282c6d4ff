import { describeError } from '../errors/errors.js';
import type { Receipt } from '../events/body.js';
import { Shortener } from '../prefixes/shortener.js';
import { OnpolicyError, type Report } from './errors.js';
import { serialise, type OnpolicyEvent } from './events.js';
import { hold, release, type Unfinished } from './exit.js';
import type { Gateway } from './gateway.js';
import { backoffMs } from './retry.js';

export const EMITTER_DEFAULTS = {
  /** How long an event waits for others to share its request. */
  lingerMs: 200,
  maxBatchEvents: 1000,
  /** A larger event goes alone. */
  maxBatchBytes: 2 ** 20,
  maxPendingEvents: 50_000,
  maxPendingBytes: 32 * 2 ** 20,
  /** How long `flush`, `close` and the end of the process wait for the gateway. */
  flushTimeoutMs: 5000,
  /** Sends every prompt whole, and not as an earlier inference's prefix and a suffix. */
  wholePrompts: false,
  /** For the last prompts of recent episodes. */
  maxPrefixBytes: 64 * 2 ** 20,
};

export type EmitterOptions = typeof EMITTER_DEFAULTS;

/** Each emitted event is in exactly one count. */
export interface Counts {
  /** Durable on the log. */
  accepted: number;
  /** Not valid. */
  rejected: number;
  /** Given up, for want of room or of time. */
  dropped: number;
  /** Waiting, or on its way. */
  pending: number;
}

interface Pending {
  line: string;
  bytes: number;
}

/** These say that the body is at fault but not which event, so halving it finds the one. */
const BODY_REFUSED = [400, 413, 422];

/**
 * Sends events in order, one request at a time. An event leaves the queue only with the gateway's
 * verdict, or as a counted loss. Nothing but a flush keeps the process alive.
 */
export class Emitter implements Unfinished {
  private readonly queue: Pending[] = [];
  private readonly totals = { accepted: 0, rejected: 0, dropped: 0 };
  private bytes = 0;
  /** How many events have left the queue. */
  private settled = 0;
  private readonly flushes = new Set<{ until: number; end: () => void }>();
  private timer: NodeJS.Timeout | undefined;
  private request: AbortController | undefined;
  private failures = 0;
  private lastFailure = '';
  /** From `Retry-After`. Not even a flush sends before it. */
  private notBefore = 0;
  /** The size of batches, until the events of one that was refused whole have left. */
  private halved = { to: Infinity, until: 0 };
  private isClosed = false;
  private shortener: Shortener | null;

  constructor(
    private readonly gateway: Gateway,
    private readonly options: EmitterOptions,
    private readonly report: Report,
  ) {
    this.shortener = this.freshShortener();
  }

  get counts(): Counts {
    return { ...this.totals, pending: this.queue.length };
  }

  emit(event: OnpolicyEvent): string {
    try {
      const { id, line } = serialise(event, this.shortener);
      if (event.type === 'close') this.shortener?.forget(event);
      this.enqueue({ line, bytes: Buffer.byteLength(line) + 1 }, event);
      return id;
    } catch (error) {
      this.reject(event, describeError(error));
      return '';
    }
  }

  /** Resolves once the events emitted so far have left the queue, or at the deadline. */
  async flush(timeoutMs: number): Promise<void> {
    if (this.queue.length === 0) return;
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(deadline);
        this.flushes.delete(flush);
        resolve();
      };
      const flush = { until: this.settled + this.queue.length, end };
      const deadline = setTimeout(end, timeoutMs);
      this.flushes.add(flush);
      this.sendIn(this.notBefore - performance.now());
    });
  }

  async close(timeoutMs: number): Promise<void> {
    this.isClosed = true;
    await this.flush(timeoutMs);
    this.giveUp('the client was closed');
  }

  beforeExit(): void {
    const until = this.settled + this.queue.length;
    void this.flush(this.options.flushTimeoutMs).then(() => {
      // After a whole flush, what is left was emitted meanwhile, and gets its own turn.
      if (this.settled < until) this.giveUp('the process ended');
    });
  }

  exit(): void {
    this.giveUp('the process exited without awaiting close()');
  }

  private enqueue(pending: Pending, event: OnpolicyEvent): void {
    const { maxPendingEvents, maxPendingBytes } = this.options;
    const { queue } = this;
    const fault =
      (this.isClosed && 'the client is closed') ||
      (queue.length >= maxPendingEvents && `${queue.length} are waiting (maxPendingEvents)`) ||
      (this.bytes + pending.bytes > maxPendingBytes &&
        `its ${pending.bytes} bytes and the ${this.bytes} waiting exceed maxPendingBytes`);
    if (fault) {
      this.totals.dropped++;
      this.lose(event);
      this.report(new OnpolicyError('event_dropped', `an event was dropped: ${fault}`, { event }));
      return;
    }
    const wasFull = this.hasFullBatch();
    queue.push(pending);
    this.bytes += pending.bytes;
    if (queue.length === 1) {
      hold(this);
      this.sendIn(Math.max(this.options.lingerMs, this.notBefore - performance.now()));
    }
    if (this.failures === 0 && !wasFull && this.hasFullBatch()) this.sendIn(0);
  }

  private hasFullBatch(): boolean {
    const { maxBatchEvents, maxBatchBytes } = this.options;
    return this.queue.length >= maxBatchEvents || this.bytes >= maxBatchBytes;
  }

  /** A request under way schedules the next itself. */
  private sendIn(ms: number): void {
    if (this.request) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.send(), Math.max(0, ms)).unref();
  }

  private async send(): Promise<void> {
    const batch = this.nextBatch();
    const { signal } = (this.request = new AbortController());
    const body = batch.map(({ line }) => `${line}\n`).join('');
    const answer = await this.gateway
      .call<Receipt>(
        { path: '/v1/events', body, signal, background: true },
        ({ accepted, rejected }) =>
          Array.isArray(rejected) && accepted === batch.length - rejected.length,
      )
      .catch((error: unknown) => error as OnpolicyError);
    if (signal.aborted) return;
    const waitMs = 'accepted' in answer ? this.settle(batch, answer) : this.fail(batch, answer);
    this.request = undefined;
    if (this.queue.length > 0) this.sendIn(waitMs);
  }

  private nextBatch(): Pending[] {
    const { maxBatchEvents, maxBatchBytes } = this.options;
    const { to, until } = this.halved;
    const batch = this.queue.slice(0, this.settled < until ? to : maxBatchEvents);
    let total = 0;
    const excess = batch.findIndex(({ bytes }, at) => (total += bytes) > maxBatchBytes && at > 0);
    return excess === -1 ? batch : batch.slice(0, excess);
  }

  /** Like `fail`, it returns how long to wait before the next request. */
  private settle(batch: Pending[], { accepted, rejected }: Receipt): number {
    this.failures = 0;
    this.lastFailure = '';
    this.totals.accepted += accepted;
    this.remove(batch.length);
    for (const { index, error } of rejected) {
      this.reject(JSON.parse(batch[index]?.line ?? 'null'), error);
    }
    const isUrgent =
      this.flushes.size > 0 || this.hasFullBatch() || this.settled < this.halved.until;
    return isUrgent ? 0 : this.options.lingerMs;
  }

  private fail(batch: Pending[], error: OnpolicyError): number {
    if (BODY_REFUSED.includes(error.status ?? 0)) {
      this.halved = { to: Math.ceil(batch.length / 2), until: this.settled + batch.length };
      if (batch.length > 1) return 0;
      const rejected = [{ index: 0, id: null, error: error.message }];
      return this.settle(batch, { accepted: 0, rejected });
    }
    // Even a 401 or a 404 may be mended, and the queue is bounded meanwhile.
    const { retryAfterMs = 0 } = error;
    this.notBefore = performance.now() + retryAfterMs;
    this.lastFailure = ` (${error.message})`;
    this.report(error);
    return retryAfterMs + backoffMs(++this.failures);
  }

  private reject(event: unknown, cause: string): void {
    this.totals.rejected++;
    this.lose(event as OnpolicyEvent | null);
    this.report(new OnpolicyError('event_rejected', `an event was rejected: ${cause}`, { event }));
  }

  /** No later prompt may refer to an inference that the log will never have. */
  private lose(event: OnpolicyEvent | null): void {
    if (event?.type === 'inference') this.shortener?.forget(event);
  }

  private freshShortener(): Shortener | null {
    const { wholePrompts, maxPrefixBytes } = this.options;
    return wholePrompts ? null : new Shortener(maxPrefixBytes);
  }

  private giveUp(why: string): void {
    const { length } = this.queue;
    if (length === 0) return;
    clearTimeout(this.timer);
    this.request?.abort();
    this.request = undefined;
    this.totals.dropped += length;
    this.shortener = this.freshShortener();
    this.remove(length);
    const what = length === 1 ? '1 event was' : `${length} events were`;
    const message = `${what} not acknowledged before ${why}${this.lastFailure}`;
    this.report(new OnpolicyError('event_dropped', message));
  }

  private remove(count: number): void {
    for (const { bytes } of this.queue.splice(0, count)) this.bytes -= bytes;
    this.settled += count;
    for (const flush of this.flushes) if (flush.until <= this.settled) flush.end();
    if (this.queue.length === 0) release(this);
  }
}
