import type { Reward } from '../records/types.js';
import type { ReleaseEvent } from '../release/release.js';
import { signed } from '../text/numbers.js';

export type Tailed = Reward | ReleaseEvent;

const LONGEST_FIELD = 200;

/** A record as one line for a terminal. A checkpoint event has no time of its own, so may get none. */
export function lineOf(record: Tailed, at?: number): string {
  const time = record.type === 'reward' ? record.closed_at : at;
  const clock =
    time === undefined ? '-'.padEnd(20) : `${new Date(time).toISOString().slice(0, 19)}Z`;
  const fields = record.type === 'reward' ? rewardFields(record) : eventFields(record);
  return [clock, record.policy, ...fields]
    .filter((field) => field !== '')
    .map(inert)
    .join('  ');
}

function rewardFields(reward: Reward): string[] {
  const { checkpoint, conversation_id, episode_id, terms, excluded_reason } = reward;
  const earned = Object.entries(terms).filter(([, value]) => value !== 0);
  return [
    signed(reward.reward, 2),
    checkpoint,
    conversation_id === episode_id ? episode_id : `${conversation_id}/${episode_id}`,
    ...earned.map(([name, value]) => `${name} ${signed(value, 2)}`),
    excluded_reason === null ? '' : `(excluded: ${excluded_reason})`,
  ];
}

function eventFields(event: ReleaseEvent): string[] {
  if (event.type === 'batch_sealed') {
    const { type, batch_id, episodes, mean_reward } = event;
    return [type, batch_id, `${episodes} episodes, mean ${signed(mean_reward, 2)}`];
  }
  return [
    event.type,
    ('checkpoint' in event ? event.checkpoint : 'batch_id' in event ? event.batch_id : '') ?? '',
    event.type === 'checkpoint_evaluated' ? `${event.check}: ${event.verdict}` : '',
    event.type === 'operator_requested' ? event.action : '',
    'reason' in event ? event.reason : '',
  ];
}

/** Clients choose these texts. None may move the cursor, begin a line or turn the writing round. */
function inert(text: string): string {
  const short = text.length > LONGEST_FIELD ? `${text.slice(0, LONGEST_FIELD)}…` : text;
  return short.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, '\uFFFD');
}
