import { createHash } from 'node:crypto';
import { parseEvent, type UsageEvent } from '../events/input.js';
import type { FollowUp } from '../records/types.js';
import { PROMPT_VERSION } from './prompt.js';
import type { JudgeSettings } from './settings.js';

/** A verdict as an event. Its id depends on the follow-up and the name alone, so the first wins. */
export function feedbackOn(
  followUp: FollowUp,
  arrivedAt: number,
  value: number,
  { name, model }: Pick<JudgeSettings, 'name' | 'model'>,
): UsageEvent {
  const { id, conversation_id, episode_id, user_id, scope } = followUp;
  return parseEvent({
    type: 'feedback',
    id: `judge-${createHash('sha256').update(`${name} ${id}`).digest('hex').slice(0, 32)}`,
    conversation_id,
    episode_id,
    // By now the conversation may have a newer episode. A signal that refers to another event goes
    // where that one went.
    inference_id: episode_id === null ? id : null,
    // So that an episode's verdicts have the order of its follow-ups.
    at: followUp.at ?? arrivedAt,
    user_id,
    scope,
    name,
    value,
    attributes: { judge_model: model, judge_prompt: PROMPT_VERSION, follow_up_id: id },
  });
}
