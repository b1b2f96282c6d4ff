import { Follower } from '../log/follower.js';
import type { Log, Message, Wait } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import { encode } from '../records/codec.js';
import { configuredOf } from '../scopes/names.js';
import { BatchIndex } from './batch-index.js';
import { evolve, follow } from './evolve.js';
import { initialRelease, type Cycle, type Release, type ReleaseEvent } from './release.js';

const POLL_MS = 1000;
const READ_BACK_MS = 100;
const NONE: ReadonlySet<string> = new Set();

/** Every policy's release, folded from the checkpoints topic. */
export class Releases {
  readonly batches = new BatchIndex();
  private readonly states = new Map<string, Release>();
  private readonly scopes = new Map<string, Set<string>>();
  private readonly unread = new Set<Buffer>();
  private readonly follower: Follower<'checkpoints'>;

  constructor(log: Log) {
    this.follower = new Follower(log, 'checkpoints', 0, 0, (event) => {
      if (event.type === 'tombstone') return;
      const before = this.of(event.policy);
      const after = evolve(before, event);
      this.states.set(event.policy, after);
      if (after !== before) {
        this.batches.add(event);
        this.share(event);
      }
      for (const bytes of this.unread) if (bytes.equals(encode(event))) this.unread.delete(bytes);
    });
  }

  /** The same object until an event moves the release, so identity tells whether one has. */
  of(policy: string): Release {
    if (!this.states.has(policy)) this.states.set(policy, initialRelease(policy));
    return this.states.get(policy)!;
  }

  /** The policies that have been founded under a configured one, oldest first. */
  scopesOf(parent: string): ReadonlySet<string> {
    return this.scopes.get(parent) ?? NONE;
  }

  catchUp(wait?: Wait): Promise<void> {
    return this.follower.catchUp(wait);
  }

  /** Waits until a policy is in a phase. Throws if `signal` aborts first. */
  async until<P extends Cycle['phase']>(
    policy: string,
    phase: P,
    signal: AbortSignal,
  ): Promise<Release & { cycle: { phase: P } }> {
    await this.catchUp();
    while (this.of(policy).cycle.phase !== phase) {
      signal.throwIfAborted();
      await this.catchUp({ waitMs: POLL_MS, signal });
    }
    return this.of(policy) as Release & { cycle: { phase: P } };
  }

  /**
   * Has `write` put the events on the log, and waits until they have been read back, so that the
   * caller never acts twice on one state. Kafka shows a transaction a moment after its commit.
   */
  async append(
    events: ReleaseEvent[],
    write: (messages: Message[]) => Promise<void>,
    signal?: AbortSignal,
  ): Promise<void> {
    const messages = events.map((event) => toMessage(event));
    const last = messages.at(-1)?.value;
    if (!last) return;
    this.unread.add(last);
    try {
      await write(messages);
      while (this.unread.has(last)) {
        signal?.throwIfAborted();
        await this.catchUp({ waitMs: READ_BACK_MS, signal });
      }
    } finally {
      this.unread.delete(last);
    }
  }

  /** The topic has one partition, so every reader's scopes follow their parent at the same place. */
  private share({ type, policy }: ReleaseEvent): void {
    const parent = configuredOf(policy);
    const isNew = type === 'scope_founded' && policy !== parent;
    if (isNew) this.scopes.set(parent, (this.scopes.get(parent) ?? new Set<string>()).add(policy));
    for (const scope of isNew ? [policy] : this.scopesOf(policy)) {
      this.states.set(scope, follow(this.of(scope), this.of(parent)));
    }
  }
}
