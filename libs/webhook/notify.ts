import type { Claim, Consumer, Entry } from '../log/log.js';
import { readOrDeadLetter } from '../log/topics.js';
import { describeEvent } from '../operating/describe.js';
import { pause } from '../processes/pause.js';
import { decode } from '../records/codec.js';
import type { ReleaseEvent } from '../release/release.js';
import { post } from './post.js';
import type { WebhookSettings } from './settings.js';

export const WEBHOOK: Consumer = { group: 'webhook', topic: 'checkpoints' };

const POLL_MS = 1000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;

export interface Notifying {
  settings: WebhookSettings;
  /** Where to begin if no webhook has ever run on this log. */
  firstOffset: number;
  now: () => number;
  onAttempt: (
    outcome: 'delivered' | 'failed' | 'given_up',
    event: ReleaseEvent,
    fault: string | null,
  ) => void;
}

/** Posts the wanted events in order. The position follows the delivery, so each goes at least once. */
export async function notify(claim: Claim, notifying: Notifying): Promise<void> {
  const isNew = claim.position.offset === 0;
  const start = isNew ? notifying.firstOffset : claim.position.replayFrom;
  // Even on an empty log the offset leaves 0, so that a restart is not taken for a first start.
  if (isNew) await claim.commit({ offset: Math.max(1, start), replayFrom: start });
  while (!claim.signal.aborted) {
    for (const entry of await claim.poll(POLL_MS)) {
      if (entry.offset < start) continue;
      const event = readOrDeadLetter('checkpoints', entry, (bytes) => decode('checkpoints', bytes));
      const isEvent = event.type !== 'dead_letter' && event.type !== 'tombstone';
      if (isEvent && notifying.settings.events.includes(event.type)) {
        await deliver(event, entry, notifying, claim.signal);
      }
      await claim.commit({ offset: entry.offset + 1 });
    }
  }
}

async function deliver(
  event: ReleaseEvent,
  { offset, time }: Entry,
  { settings, now, onAttempt }: Notifying,
  signal: AbortSignal,
): Promise<void> {
  const text = describeEvent(event);
  const body = JSON.stringify({ ...event, text, position: offset, logged_at: time });
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_RETRY_MS)) {
    const fault = await post(settings, body, signal);
    const failure = now() - time < settings.give_up_after ? 'failed' : 'given_up';
    const outcome = fault === null ? 'delivered' : failure;
    onAttempt(outcome, event, fault);
    if (outcome !== 'failed') return;
    await pause(waitMs, signal);
  }
}
