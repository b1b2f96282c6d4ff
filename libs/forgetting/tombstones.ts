import { Follower } from '../log/follower.js';
import type { Log, Wait } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import type { AnyRecord } from '../records/codec.js';
import type { PackedInference } from '../records/packed-tokens.js';
import type { Convention, ForgottenBatch, TasteModel, Tombstone } from '../records/types.js';
import { hashOf } from './hashes.js';
import { hashesIn, type Letter } from './letters.js';

/** One request to forget, with what its tombstones have said so far. */
export interface Forgetting extends Pick<Tombstone, 'subject' | 'requested_at' | 'reason'> {
  /** That of its last tombstone. Only the first, which lists nothing, has `requested_at`. */
  at: number;
  batches: ForgottenBatch[];
}

/** A record that belongs to no one conversation, with the fields that tell whose it is. */
export type Memory =
  | Pick<Convention, 'type' | 'id' | 'scope' | 'derived_at' | 'examples'>
  | Pick<TasteModel, 'type' | 'policy'>
  | { type: 'convention_marked'; scope: string }
  | ({ type: 'dead_letter' } & Letter);

const READ_BACK_MS = 100;

const folds = new WeakMap<Log, Tombstones>();

/** The one fold of a log, which a thread's readers share: it holds a hash of each conversation. */
export function tombstonesOf(log: Log): Tombstones {
  if (!folds.has(log)) folds.set(log, new Tombstones(log));
  return folds.get(log)!;
}

/** All that has been forgotten, folded from the checkpoints topic. */
export class Tombstones {
  /** Oldest first. */
  readonly forgettings: Forgetting[] = [];
  /** How many tombstones have been read. */
  count = 0;
  /** When each hash was last listed. */
  private readonly listed = new Map<string, number>();
  private latest = 0;
  private readonly follower: Follower<'checkpoints'>;

  constructor(private readonly log: Log) {
    this.follower = new Follower(log, 'checkpoints', 0, 0, (record) => {
      if (record.type === 'tombstone') this.add(record);
    });
  }

  catchUp(wait?: Wait): Promise<void> {
    return this.follower.catchUp(wait);
  }

  hasConversation(id: string | undefined): boolean {
    return this.count > 0 && id !== undefined && this.lists(hashOf('conversation', id));
  }

  /**
   * Whether a record, which the log took at `time`, must not be stored or shown. A conversation is
   * forgotten for good. Memories are forgotten as they were, and may be learned again from others.
   */
  covers(record: AnyRecord | PackedInference | Memory, time: number): boolean {
    if (this.count === 0) return false;
    switch (record.type) {
      case 'convention':
        return (
          this.lists(hashOf('scope', record.scope), time) ||
          this.lists(hashOf('convention', record.id), record.derived_at) ||
          record.examples.some(({ conversation_id }) => this.hasConversation(conversation_id))
        );
      case 'convention_marked':
        return this.lists(hashOf('scope', record.scope), time);
      case 'taste_model':
        return this.lists(hashOf('taste', record.policy), time);
      case 'dead_letter':
        return (
          this.hasConversation(record.key ?? undefined) ||
          (this.latest >= time && hashesIn(record).some((hash) => this.lists(hash, time)))
        );
      case 'feedback':
        return [record.conversation_id, record.attributes.over_conversation_id].some((id) =>
          this.hasConversation(id),
        );
      default:
        return 'conversation_id' in record && this.hasConversation(record.conversation_id);
    }
  }

  /** Resolves once they are on the log and have been read back. Kafka may show them a moment late. */
  async append(tombstones: Tombstone[], signal?: AbortSignal): Promise<void> {
    const last = tombstones.at(-1)!;
    for (const tombstone of tombstones) await this.log.append([toMessage(tombstone)]);
    await this.catchUp();
    while ((this.forgettingOf(last)?.at ?? -1) < last.at) {
      signal?.throwIfAborted();
      await this.catchUp({ waitMs: READ_BACK_MS, signal });
    }
  }

  /** Whether a tombstone of that time or later names the hash. */
  private lists(hash: string, time = 0): boolean {
    return (this.listed.get(hash) ?? -1) >= time;
  }

  private forgettingOf({ subject, requested_at }: Tombstone): Forgetting | undefined {
    return this.forgettings.findLast(
      (one) => one.subject === subject && one.requested_at === requested_at,
    );
  }

  private add(tombstone: Tombstone): void {
    const { subject, requested_at, reason, at, hashes, batches } = tombstone;
    this.count++;
    this.latest = Math.max(this.latest, at);
    for (const hash of [subject, ...hashes]) if (!this.lists(hash, at)) this.listed.set(hash, at);
    const known = this.forgettingOf(tombstone);
    if (known) Object.assign(known, { at, batches: [...known.batches, ...batches] });
    else this.forgettings.push({ subject, requested_at, reason, at, batches });
  }
}
