import { setMaxListeners } from 'node:events';
import { withDeadline } from '../processes/deadline.js';
import type { Reward, Topics } from '../records/types.js';
import type { RewardWithTokens } from '../streams/served.js';
import { EditTracker } from './edit-tracker.js';
import { Emitter, type Counts } from './emitter.js';
import { Episode, idsIn, type EpisodeOptions, type ReplyHeaders } from './episode.js';
import { reporter } from './errors.js';
import type { OnpolicyEvent } from './events.js';
import { Gateway } from './gateway.js';
import { complete, LONGEST_TIMER_MS, type OnpolicyOptions } from './options.js';
import { openRouter, type Router, type RouterOptions } from './router.js';
import {
  Subscription,
  type Connection,
  type RewardOptions,
  type SubscriptionOptions,
} from './subscription.js';

export type CheckpointEvent = Exclude<Topics['checkpoints'], { type: 'tombstone' }>;

export interface FlushOptions {
  /** Default: the client's `flushTimeoutMs`. */
  timeoutMs?: number | undefined;
}

/** A product's connection to onpolicy. Make one for the process. */
export class Onpolicy {
  readonly #connection: Connection;
  readonly #emitter: Emitter;
  readonly #edits: EditTracker;
  readonly #closing = new AbortController();
  readonly #flushTimeoutMs: number;

  constructor(options: OnpolicyOptions = {}) {
    const settings = complete(options);
    const [gateway, report] = [new Gateway(settings), reporter(options.onError)];
    setMaxListeners(0, this.#closing.signal);
    this.#connection = { gateway, report, closed: this.#closing.signal };
    this.#emitter = new Emitter(gateway, settings, report);
    this.#edits = new EditTracker(settings.edits, report);
    this.#flushTimeoutMs = settings.flushTimeoutMs;
  }

  /** Queues an event and returns its id. It never throws or waits: faults go to `onError`. */
  emit(event: OnpolicyEvent): string {
    return this.#emitter.emit(event);
  }

  /** A handle on one turn: a new one, or that of the ids given. */
  episode(options: EpisodeOptions = {}): Episode {
    return new Episode(options, this.#emitter, this.#edits);
  }

  /** The episode of a reply from the proxy. Null if the reply is not the proxy's. */
  episodeOf(headers: ReplyHeaders, options: EpisodeOptions = {}): Episode | null {
    const ids = idsIn(headers);
    return ids && this.episode({ ...options, ...ids });
  }

  /** Checks every tracked edit now, as well as at its delays. */
  checkEdits(): Promise<void> {
    return this.#edits.checkAll();
  }

  /** What has become of the events so far. */
  get counts(): Counts {
    return this.#emitter.counts;
  }

  /** Sends what has been emitted. It never rejects: at the deadline, the rest is still `pending`. */
  async flush(options: FlushOptions = {}): Promise<Counts> {
    await this.#emitter.flush(await this.#awaitChecks(options));
    return this.counts;
  }

  /** Ends subscriptions, checks edits a last time, and flushes. What is left then is `dropped`. */
  async close(options: FlushOptions = {}): Promise<Counts> {
    this.#closing.abort();
    this.#edits.finish();
    await this.#emitter.close(await this.#awaitChecks(options));
    return this.counts;
  }

  /** One reward for each episode, as it closes. */
  rewards(options: RewardOptions & { include: 'tokens' }): Subscription<RewardWithTokens>;
  rewards(options?: RewardOptions): Subscription<Reward>;
  rewards(options: RewardOptions = {}): Subscription<Reward> {
    return new Subscription('rewards', options, this.#connection);
  }

  /** Each step of every release, from a sealed batch to a promotion. */
  checkpoints(options: SubscriptionOptions = {}): Subscription<CheckpointEvent> {
    return new Subscription('checkpoints', options, this.#connection);
  }

  /** Resolves once it knows the policy's split, which it then follows in the background. */
  router(policy: string, options: RouterOptions = {}): Promise<Router> {
    return openRouter(policy, options, this.#connection);
  }

  /** Returns the time that is left. Slow checks get half, so that they cannot cost other events. */
  async #awaitChecks({ timeoutMs = this.#flushTimeoutMs }: FlushOptions): Promise<number> {
    const [limitMs, began] = [Math.min(timeoutMs, LONGEST_TIMER_MS), performance.now()];
    await withDeadline(this.#edits.idle(), limitMs / 2, 'a check').catch(() => undefined);
    return Math.max(0, limitMs - (performance.now() - began));
  }
}
