import type { Client } from '../../../libs/client/client.js';
import { pause } from '../../../libs/processes/pause.js';
import { namesOf, type ReleaseEvent } from '../../../libs/release/release.js';
import { check } from '../benchmark.js';

const PATIENCE_MS = 600_000;
const POLL_MS = 50;

/** Resolves once `isDone` gives true. */
export async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  const late = AbortSignal.timeout(PATIENCE_MS);
  while (!(await isDone())) {
    if (late.aborted) throw new Error(`${what} did not come in ${PATIENCE_MS / 1000} s`);
    await pause(POLL_MS, late);
  }
}

/** With the time at which the log took it. */
export type Logged<T extends ReleaseEvent['type']> = Extract<ReleaseEvent, { type: T }> & {
  time: number;
};

export async function eventsOf<T extends ReleaseEvent['type']>(
  client: Client,
  policy: string,
  type: T,
): Promise<Logged<T>[]> {
  const rows = await client.rows<{ time: string; body: string }>(
    `SELECT toUnixTimestamp64Milli(at) AS time, body FROM checkpoint_events
     WHERE policy = '${policy}' AND type = '${type}' ORDER BY position`,
  );
  return rows.map(({ time, body }) => ({ ...(JSON.parse(body) as Logged<T>), time: Number(time) }));
}

/** When the last of a batch's episodes closed, and when it was sealed. It must hold all `size`. */
export async function sealingOf(
  client: Client,
  policy: string,
  { number, size }: { number: number; size: number },
): Promise<{ closed: number; batch: Logged<'batch_sealed'> }> {
  const batch = (await eventsOf(client, policy, 'batch_sealed'))[number - 1];
  const { batch_id } = namesOf(policy, number);
  check(batch?.episodes === size, `${batch_id} holds ${batch?.episodes} episodes, not ${size}`);
  const [last] = await client.rows<{ closed: string }>(
    `SELECT toUnixTimestamp64Milli(max(closed_at)) AS closed FROM episodes
     WHERE policy = '${policy}' AND toUnixTimestamp64Milli(arrived_at)
       BETWEEN ${batch.arrived_from} AND ${batch.arrived_until - 1}`,
  );
  return { closed: Number(last!.closed), batch };
}
