import { Follower } from '../log/follower.js';
import type { Log } from '../log/log.js';
import type { Progress } from '../records/types.js';
import { configuredOf } from '../scopes/names.js';

/** Follows the rewarder's progress, to tell how far a policy's episodes have all closed. */
export class Closure {
  private readonly latest = new Map<number, Progress>();
  private followers?: Follower<'progress'>[];

  constructor(private readonly log: Log) {}

  /** Every episode of the policy that arrived before this time has its reward on the log. */
  async closedUntil(policy: string): Promise<number> {
    await this.catchUp();
    return this.lastRead(policy);
  }

  async catchUp(): Promise<void> {
    // Each record replaces the one before it, so history is of no use.
    this.followers ??= (await this.log.extents('progress')).map(
      ({ partition, end }) =>
        new Follower(this.log, 'progress', partition, Math.max(0, end - 1), (progress) => {
          this.latest.set(partition, progress);
        }),
    );
    for (const follower of this.followers) await follower.catchUp();
  }

  /** `closedUntil`, as of the last `catchUp`. */
  lastRead(policy: string): number {
    return this.earliest(({ time, oldest_open }) =>
      Object.hasOwn(oldest_open, policy) ? oldest_open[policy]! : time,
    );
  }

  /** `closedUntil`, for a configured policy together with those of its scopes. */
  async familyClosedUntil(policy: string): Promise<number> {
    await this.catchUp();
    return this.earliest(({ time, oldest_open }) => {
      const open = Object.entries(oldest_open).filter(([name]) => configuredOf(name) === policy);
      return open.length > 0 ? Math.min(...open.map(([, oldest]) => oldest)) : time;
    });
  }

  private earliest(timeOf: (progress: Progress) => number): number {
    if (this.latest.size < (this.followers?.length ?? 1)) return 0;
    return Math.min(...[...this.latest.values()].map(timeOf));
  }
}
