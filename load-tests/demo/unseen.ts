import type { Report } from '../../libs/canary/report.js';
import { pause } from '../../libs/processes/pause.js';
import type { Stage } from './cycles.js';

/**
 * A policy's live checkpoint against its holdback, on the unseen tasks alone. Null if none is live.
 * Their number was fixed ahead, and the first report that has them all is the only one read.
 */
export async function gainOnUnseen(
  { client, signal }: Pick<Stage, 'client' | 'signal'>,
  policy: string,
): Promise<Report['holdback']> {
  const [span] = await client.rows<{ first: number; last: number }>(
    `SELECT toUnixTimestamp64Milli(min(arrived_at)) AS first,
       toUnixTimestamp64Milli(max(arrived_at)) AS last
     FROM episode_rewards WHERE policy = '${policy}' AND startsWith(episode_id, 'unseen')`,
  );
  for (;;) {
    signal.throwIfAborted();
    const report = await client.report(policy, { since: span!.first, interval: 'fixed' });
    if (report.until > span!.last) return report.holdback;
    await pause(200, signal);
  }
}
