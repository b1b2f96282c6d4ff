import { setMaxListeners } from 'node:events';
import { InputError } from '../errors/errors.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import type { Claim, Consumer, Entry, Log } from '../log/log.js';
import { toMessage } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import { versions } from '../records/schemas.js';
import type { FollowUp } from '../records/types.js';
import { schemaIdOf } from '../records/wire.js';
import { feedbackOn } from './feedback.js';
import type { Judge, Omission } from './judge.js';
import type { JudgeSettings } from './settings.js';

/** Not one of `CONSUMERS`, so that nothing waits for it. */
export const JUDGE: Consumer = { group: 'judge', topic: 'usage', optional: true };

/** The most follow-ups of one partition that are held in memory. */
const MOST_PENDING = 256;
const POLL_MS = 1000;

const FOLLOW_UP_IDS = new Set<number | undefined>(
  versions.filter(({ name }) => name === 'follow_up').map(({ schema_id }) => schema_id),
);

export interface Judging {
  log: Log;
  judge: Judge;
  settings: JudgeSettings;
  onOutcome: (outcome: 'judged' | Omission, arrivedAt: number) => void;
}

/**
 * Judges one partition's follow-ups, each at least once. Verdicts are appended outside the claim's
 * transaction: one that a dead judge left open on `usage` would keep the scorer waiting.
 */
export async function judgePartition(claim: Claim, judging: Judging): Promise<void> {
  const ending = new AbortController();
  const signal = AbortSignal.any([claim.signal, ending.signal]);
  setMaxListeners(0, signal);
  /** By offset, in rising order. */
  const pending = new Map<number, Promise<void>>();
  let read = claim.position.offset;
  let committed = read;
  const tombstones = tombstonesOf(judging.log);

  const begin = (followUp: FollowUp, { offset, time }: Entry): void => {
    const work = judgeOne(followUp, time, judging, signal).then(
      () => void pending.delete(offset),
      (error: unknown) => ending.abort(error),
    );
    pending.set(offset, work);
  };
  const commit = async (): Promise<void> => {
    const [offset = read] = pending.keys();
    if (offset > committed) await claim.commit({ offset });
    committed = offset;
  };

  try {
    while (!signal.aborted) {
      const entries = await claim.poll(POLL_MS);
      if (entries.length > 0) await tombstones.catchUp();
      for (const entry of entries) {
        const followUp = followUpIn(entry);
        if (followUp && !tombstones.covers(followUp, entry.time)) begin(followUp, entry);
        read = entry.offset + 1;
        if (pending.size < MOST_PENDING) continue;
        await Promise.race(pending.values());
        signal.throwIfAborted();
        await commit();
      }
      await commit();
    }
    ending.signal.throwIfAborted();
  } catch (error) {
    if (!claim.signal.aborted) throw error;
  } finally {
    ending.abort();
    await Promise.all(pending.values());
  }
}

async function judgeOne(
  followUp: FollowUp,
  arrivedAt: number,
  { log, judge, settings, onOutcome }: Judging,
  signal: AbortSignal,
): Promise<void> {
  const verdict = await judge.assess(followUp, arrivedAt, signal);
  if (typeof verdict === 'number') {
    await log.append([toMessage(feedbackOn(followUp, arrivedAt, verdict, settings))]);
  }
  onOutcome(typeof verdict === 'number' ? 'judged' : verdict, arrivedAt);
}

/** No other event is decoded. An unreadable one is the scorer's to report. */
function followUpIn(entry: Entry): FollowUp | null {
  if (!FOLLOW_UP_IDS.has(schemaIdOf(entry.value))) return null;
  try {
    const event = eventOf(entry);
    return event.type === 'follow_up' && !event.private && event.text?.trim() ? event : null;
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}
