import { Closure } from '../batches/closure.js';
import type { Inflow } from '../batches/inflow.js';
import type { Policy } from '../config/config.js';
import { Follower } from '../log/follower.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import { pause } from '../processes/pause.js';
import { Turnstile } from '../processes/turnstile.js';
import type { Reward } from '../records/types.js';
import type { Release } from '../release/release.js';
import type { Releases } from '../release/releases.js';
import { select } from '../warehouse/select.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { configuredOf, isScopePolicy } from './names.js';

const POLL_MS = 250;
/** What only time brings about, such as a deadline, is noticed this late at most. */
const IDLE_MS = 30_000;
/** After its turn at the warehouse, a scope keeps the next waiting for twice as long, up to this. */
const LONGEST_REST_MS = 2000;

interface Closed {
  rewards: number;
  /** These two count what is trainable. */
  episodes: number;
  tokens: number;
  lastArrival: number;
}

/**
 * Reads the log for all of one service's scopes. Their duties sleep here until something of their
 * own has happened, and take turns at the warehouse, so that an idle one makes no call at all.
 */
export class ScopeFeed {
  private readonly closure: Closure;
  private readonly closed = new Map<string, Closed>();
  private readonly sleepers = new Set<() => void>();
  /** By parent. It is counted once a round, however many scopes wait. */
  private readonly training = new Map<string, number>();
  /** By scope, the release for which it last made a batch. */
  private readonly sealedFrom = new Map<string, Release>();
  private readonly turns = new Turnstile(1);
  /** Rewards are read from when a duty first asks about them, which a trainer's never does. */
  private readonly following = once(() => this.follow());
  private followers: Follower<'rewards'>[] = [];
  /** Until it ends, the progress may be ahead of the rewards that have been counted. */
  private round?: Promise<void>;
  private readonly recalling = once(() => this.recall());

  constructor(
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Pick<Releases, 'of' | 'catchUp' | 'scopesOf'>,
    private readonly lead: AbortSignal,
  ) {
    this.closure = new Closure(log);
  }

  /** Repeat it apart from `readRewards`, so that a rollback waits for no other topic. */
  async readReleases(): Promise<void> {
    await this.releases.catchUp({ waitMs: POLL_MS, signal: this.lead });
    this.wake();
  }

  async readRewards(): Promise<void> {
    await pause(POLL_MS, this.lead);
    if (this.followers.length === 0 || this.lead.aborted) return;
    await (this.round = this.catchUp());
    this.wake();
  }

  /** Sleeps until `isDue`, or until `signal` aborts. */
  until(isDue: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!signal.aborted && !isDue()) return;
        this.sleepers.delete(check);
        signal.removeEventListener('abort', check);
        resolve();
      };
      this.sleepers.add(check);
      signal.addEventListener('abort', check);
      check();
    });
  }

  /**
   * Call it before a look at a scope. It gives a sleep that lasts until there is more to see: the
   * release has moved, or more of the scope's episodes have closed or are in a whole cohort.
   */
  mark(policy: string): (signal: AbortSignal) => Promise<void> {
    const [release, seen] = [this.releases.of(policy), this.closure.lastRead(policy)];
    const { rewards } = this.of(policy);
    const latest = performance.now() + IDLE_MS;
    const isStirred = (): boolean =>
      this.releases.of(policy) !== release ||
      this.of(policy).rewards !== rewards ||
      performance.now() >= latest ||
      (this.of(policy).lastArrival >= seen && this.closure.lastRead(policy) > seen);
    return (signal) => this.until(isStirred, signal);
  }

  async closedUntil(policy: string): Promise<number> {
    await this.following();
    await this.round;
    return this.closure.lastRead(policy);
  }

  /** Whether any of the scope's closed episodes arrived since then. One query answers for all. */
  async hasEpisodesSince(policy: string, time: number): Promise<boolean> {
    await this.recalling();
    return this.of(policy).lastArrival >= time;
  }

  inflowOf(policy: string): Inflow {
    const closed = this.of(policy);
    const { episodes, tokens } = closed;
    return () =>
      Promise.resolve({ episodes: closed.episodes - episodes, tokens: closed.tokens - tokens });
  }

  /** Runs one scope's queries at a time. */
  inTurn<T>(task: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return new Promise((resolve) => {
      void this.turns.run(async () => {
        const began = performance.now();
        const work = Promise.resolve().then(() => (signal.throwIfAborted(), task()));
        resolve(work);
        await work.catch(() => undefined);
        await pause(Math.min(2 * (performance.now() - began), LONGEST_REST_MS), this.lead);
      });
    });
  }

  /**
   * As `inTurn`, once fewer than `max_training` of the parent's scopes have an open batch. A command
   * that `seal` gives holds a place until it has moved `release`, since the log shows it only later.
   */
  async whenFreeToTrain<T>(
    { name, scope_adapters }: Policy,
    release: Release,
    seal: () => Promise<T | null>,
    signal: AbortSignal,
  ): Promise<T | null> {
    // A scope that asks again has dropped its last command.
    this.sealedFrom.delete(name);
    this.training.clear();
    const isFree = (): boolean =>
      this.countTraining(configuredOf(name)) < scope_adapters!.max_training;
    const attempt = async (): Promise<{ command: T | null } | null> => {
      this.training.clear();
      if (!isFree()) return null;
      const command = await seal();
      if (command) this.sealedFrom.set(name, release);
      return { command };
    };
    for (;;) {
      await this.until(isFree, signal);
      const done = await this.inTurn(attempt, signal);
      if (done) return done.command;
    }
  }

  private async catchUp(): Promise<void> {
    await this.closure.catchUp();
    for (const follower of this.followers) await follower.catchUp();
  }

  private wake(): void {
    this.training.clear();
    for (const check of [...this.sleepers]) check();
  }

  private countTraining(parent: string): number {
    const { releases, training, sealedFrom } = this;
    const isTraining = (one: string): boolean =>
      releases.of(one).cycle.phase === 'training' || releases.of(one) === sealedFrom.get(one);
    if (!training.has(parent)) {
      training.set(parent, [...releases.scopesOf(parent)].filter(isTraining).length);
    }
    return training.get(parent)!;
  }

  private of(policy: string): Closed {
    if (!this.closed.has(policy))
      this.closed.set(policy, { rewards: 0, episodes: 0, tokens: 0, lastArrival: -Infinity });
    return this.closed.get(policy)!;
  }

  private count({ policy, arrived_at, excluded_reason, completion_length }: Reward): void {
    if (!isScopePolicy(policy)) return;
    const closed = this.of(policy);
    closed.rewards += 1;
    closed.lastArrival = Math.max(closed.lastArrival, arrived_at);
    if (excluded_reason !== null) return;
    closed.episodes += 1;
    closed.tokens += completion_length;
  }

  private async follow(): Promise<void> {
    const extents = await this.log.extents('rewards');
    await this.closure.catchUp();
    this.followers = extents.map(
      ({ partition, end }) =>
        new Follower(this.log, 'rewards', partition, end, (reward) => this.count(reward)),
    );
  }

  /** What closed before the followers began. */
  private async recall(): Promise<void> {
    await this.following();
    await awaitConsumers(() => offsetsOf(this.log, WAREHOUSE), this.lead);
    const rows = await select<{ policy: string; last: number }>(
      await this.warehouse.client(),
      `SELECT policy, toUnixTimestamp64Milli(max(arrived_at)) AS last
       FROM raw_rewards_by_arrival WHERE policy LIKE '%@%' GROUP BY policy`,
      {},
    );
    for (const { policy, last } of rows) {
      this.of(policy).lastArrival = Math.max(this.of(policy).lastArrival, last);
    }
  }
}

/** All callers share one run of `work`, and another after a failure. */
function once(work: () => Promise<void>): () => Promise<void> {
  let run: Promise<void> | undefined;
  return () =>
    (run ??= work().catch((error: unknown) => {
      run = undefined;
      throw error;
    }));
}
