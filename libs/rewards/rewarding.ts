import { setImmediate as nextTurn } from 'node:timers/promises';
import { EpisodeFold, type Outcome } from '../episodes/fold.js';
import type { Claim, Entry, Message } from '../log/log.js';
import { readOrDeadLetter, toMessage } from '../log/topics.js';
import { decode } from '../records/codec.js';
import { checkDefinition, reward } from './reward.js';

const POLL_MS = 60_000;

/** Replay points closer together than this would save little reading. */
const MARK_SPACING_MS = 10_000;

/**
 * Turns one partition of observations into rewards, exactly once. It stores no state: a new owner
 * folds again from `replayFrom`, and drops the output of what was already committed.
 */
export async function rewardPartition(claim: Claim): Promise<void> {
  const { partition, position, signal } = claim;
  const fold = new EpisodeFold();
  /** Ticks where a replay could begin, oldest first. */
  const marks = [{ offset: position.replayFrom, time: -Infinity }];

  function process({ offset, value }: Entry): Outcome[] {
    const observation = decode('observations', value);
    if (observation.type === 'policy_defined') checkDefinition(observation);
    if (observation.type === 'tick' && observation.time >= marks.at(-1)!.time + MARK_SPACING_MS) {
      marks.push({ offset, time: observation.time });
    }
    return fold.observe(observation, value);
  }

  while (!signal.aborted) {
    const entries = await claim.poll(POLL_MS);
    const output: Message[] = [];
    for (const entry of entries) {
      const outcomes = readOrDeadLetter('observations', entry, () => process(entry));
      if (entry.offset < position.offset) continue;
      for (const outcome of Array.isArray(outcomes) ? outcomes : [outcomes]) {
        const record = outcome.type === 'closed' ? reward(outcome.episode) : outcome;
        output.push(toMessage(record, partition));
      }
    }
    const offset = (entries.at(-1)?.offset ?? -1) + 1;
    if (offset <= position.offset) {
      // The embedded log reads without waiting, so a replay would keep the event loop to its end.
      await nextTurn();
      continue;
    }
    while (marks.length > 1 && marks[1]!.time < fold.relevantSince) marks.shift();
    output.push(toMessage(fold.progress(partition), partition));
    await claim.commit({ offset, replayFrom: marks[0]!.offset }, output);
  }
}
