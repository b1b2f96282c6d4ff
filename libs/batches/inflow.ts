import type { Policy } from '../config/config.js';
import { Follower } from '../log/follower.js';
import type { Extent, Log } from '../log/log.js';
import { sum } from '../stats/sum.js';

/** At most this many of a policy's trainable episodes and tokens have closed since it was made. */
export type Inflow = () => Promise<{ episodes: number; tokens: number }>;

/** Where only episodes count, the length of the rewards topic is bound enough, and none is read. */
export async function watchInflow(log: Log, { name, batch }: Policy): Promise<Inflow> {
  const extents = await log.extents('rewards');
  if (batch.min_tokens === undefined && batch.max_wait === undefined) {
    const lengthOf = (all: Extent[]): number => sum(all.map(({ end }) => end));
    return async () => {
      const episodes = lengthOf(await log.extents('rewards')) - lengthOf(extents);
      return { episodes, tokens: 0 };
    };
  }
  const closed = { episodes: 0, tokens: 0 };
  const followers = extents.map(
    ({ partition, end }) =>
      new Follower(log, 'rewards', partition, end, (reward) => {
        if (reward.policy !== name || reward.excluded_reason !== null) return;
        closed.episodes += 1;
        closed.tokens += reward.completion_length;
      }),
  );
  return async () => {
    for (const follower of followers) await follower.catchUp();
    return closed;
  };
}
