import type { EventInput } from '../events/input.js';
import { clip, DETAIL_LIMIT, MESSAGE_LIMIT } from '../importers/clip.js';
import type { Message } from './messages.js';
import { digest, link, type Place } from './place.js';

/** A reply of this length is taken to be the only one like it in its conversation. */
const DISTINCT_LENGTH = 200;

/** Copilot Chat surrounds the user's words with context and reminders. */
const USER_REQUEST = /<(userRequest|user_query)>/;

/**
 * The follow-up that a call's history ends with, and a link from its own reply to its episode. The
 * two meet on the reply's text, so the order in which turns arrive decides nothing.
 */
export function followUpEvents(
  input: Message[],
  output: Message | undefined,
  place: Place,
): EventInput[] {
  const said = input
    .map(trimmed)
    .filter(({ role, text }) => role === 'assistant' || (role === 'user' && text));
  const events = followUp(said, place);
  const reply = output && trimmed(output);
  if (reply?.text && !reply.callsTools) events.push(link(replyId(said, reply), place));
  return events;
}

function followUp(said: Message[], place: Place): EventInput[] {
  const asked = said.findLastIndex(isUsers);
  const answered = said.findLastIndex((message, index) => index < asked && !isUsers(message));
  const reply = said[answered];
  if (!reply?.text || reply.callsTools) return [];
  const inference_id = replyId(said.slice(0, answered), reply);
  const text = wordsOf(said[asked]!);
  return [
    {
      type: 'follow_up',
      id: `follow_up:${digest(inference_id, text)}`,
      ...place,
      episode_id: null,
      inference_id,
      text: clip(text, MESSAGE_LIMIT),
      previous_reply: clip(reply.text, DETAIL_LIMIT),
    },
  ];
}

/** "Done." needs its question. A long reply goes without, as apps often rewrite past questions. */
function replyId(before: Message[], { text }: Message): string {
  const question = text.length < DISTINCT_LENGTH ? before.findLast(isUsers) : undefined;
  return `reply:${digest(question && wordsOf(question), text)}`;
}

function wordsOf({ text }: Message): string {
  const opening = USER_REQUEST.exec(text);
  if (!opening) return text;
  return text
    .slice(opening.index + opening[0].length)
    .split(`</${opening[1]}>`)[0]!
    .trim();
}

function trimmed(message: Message): Message {
  return { ...message, text: message.text.trim() };
}

function isUsers({ role }: Message): boolean {
  return role === 'user';
}
