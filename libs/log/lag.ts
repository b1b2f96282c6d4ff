import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, Log } from './log.js';
import { ALL_TOPICS } from './topics.js';

export interface ConsumerOffsets extends Consumer {
  partition: number;
  committed: number;
  end: number;
}

export const SCORER: Consumer = { group: 'scorer', topic: 'usage', blind: true };
export const REWARDER: Consumer = { group: 'rewarder', topic: 'observations', blind: true };
export const WAREHOUSE: Consumer[] = ALL_TOPICS.map((topic) => ({
  group: 'warehouse',
  topic,
  blind: true,
}));

export const CONSUMERS = [SCORER, REWARDER, ...WAREHOUSE];

/** In the order that an event passes through them. */
export const GROUPS = [...new Set(CONSUMERS.map(({ group }) => group))];

export async function offsetsOf(log: Log, consumers: Consumer[]): Promise<ConsumerOffsets[]> {
  const measure = async (consumer: Consumer): Promise<ConsumerOffsets[]> =>
    Promise.all(
      (await log.extents(consumer.topic)).map(async ({ partition, end }) => {
        const { offset: committed } = await log.position(consumer, partition);
        return { group: consumer.group, topic: consumer.topic, partition, committed, end };
      }),
    );
  return (await Promise.all(consumers.map(measure))).flat();
}

/** The two offsets are not read at one instant, so the position can seem to be past the end. */
export function lagOf({ committed, end }: ConsumerOffsets): number {
  return Math.max(0, end - committed);
}

/** Longer than a new owner takes to be given a dead one's partitions. */
const STALL_MS = 60_000;

/**
 * Resolves once the consumers that `measure` lists have processed all that the log holds now.
 * Throws if those that are behind stand still.
 */
export async function awaitConsumers(
  measure: () => Promise<ConsumerOffsets[]>,
  signal?: AbortSignal,
): Promise<void> {
  const targets = await measure();
  let least = { left: Infinity, since: 0 };
  for (let now = targets; ; now = await measure()) {
    const lags = targets.map(({ end }, index) => lagOf({ ...now[index]!, end }));
    const left = lags.reduce((total, lag) => total + lag, 0);
    if (left === 0) return;
    if (left < least.left) least = { left, since: performance.now() };
    if (performance.now() - least.since > STALL_MS) {
      const { group, topic } = targets[lags.findIndex((lag) => lag > 0)]!;
      throw new Error(
        `the ${group} is not reading ${topic}: is it running? The log keeps its records`,
      );
    }
    await sleep(100, undefined, { signal });
  }
}

/** Waits until the warehouse holds all that is on `placements` now. */
export function awaitPlacements(log: Log, signal?: AbortSignal): Promise<void> {
  const copier = WAREHOUSE.filter(({ topic }) => topic === 'placements');
  return awaitConsumers(() => offsetsOf(log, copier), signal);
}
