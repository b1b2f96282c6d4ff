import type { EventInput } from '../events/input.js';
import { Recent } from '../memory/recent.js';
import type { Body } from '../serving/wire.js';
import { readHistory, type History, type LastReply, type Said } from './history.js';
import { digest, freshId } from './ids.js';
import { Replies, type Given } from './replies.js';
import type { Caller } from './request.js';
import { readStamp } from './stamps.js';

/** Where a call belongs. */
export interface Turn {
  conversation: string;
  episode: string;
  /** The call's place in the episode, from 1. */
  sequence: number;
  /** Whether the episode is known to have an earlier inference. */
  hasBegun: boolean;
  /** Tells the checkpoint that the episode began on, if it has begun. */
  isCheckpoint?: (checkpoint: string) => boolean;
  /** Whether the episode already has an answer at this place. */
  isRepeat: boolean;
  /** What the user said to the turn before. */
  followUp: EventInput | null;
  /** Notes one choice of the answer, and returns the id of its inference. */
  remember(said: Said, outcome: Outcome): string;
}

interface Outcome extends Pick<Given, 'episode' | 'checkpoint' | 'cancelled'> {
  hasInvalidCall: boolean;
}

const REMEMBERED = 100_000;

/** A message may hold a pasted file, which says little of the user's mood. */
const MAX_TEXT_LENGTH = 16_000;

/**
 * Finds a chat's conversation and turn from its messages.
 *
 * Every turn gets a fresh episode, so neither a regenerated answer nor another user's same words
 * can join one. What must be found again needs no shared state: the conversation is a digest of the
 * caller and the opening, an inference's id is a digest of the messages up to its reply, and a tool
 * call's id carries its episode. A gateway's memory of its own replies only adds to that.
 */
export class Conversations {
  private readonly replies = new Replies();
  private readonly seen = new Recent<true>(REMEMBERED);

  /** `alone` says that no other gateway serves the same clients. */
  constructor(private readonly alone: boolean) {}

  locate(messages: Body[], caller: Caller): Turn {
    const seed = digest(caller.conversation ?? '', caller.user ?? '', caller.scope ?? '');
    const history = readHistory(messages, seed);
    const { last, replies, prompt, prefill } = history;
    const stamp = readStamp(last?.toolCalls[0]?.id);
    const given = last ? this.takeUp(seed, last, stamp?.episode) : undefined;

    const conversation =
      caller.conversation ?? caller.episode ?? given?.conversation ?? this.begin(history);
    const goesOn = replies > 0;
    const begun = goesOn ? (stamp?.episode ?? given?.episode) : undefined;
    const episode = caller.episode ?? begun ?? freshId();
    // Without its conversation, the turn before a named episode is known to one gateway alone.
    const isLost = !given && caller.episode !== null && caller.conversation === null;
    return {
      conversation,
      episode,
      sequence: replies + 1,
      hasBegun: episode === begun,
      isCheckpoint:
        episode === begun
          ? (stamp?.isCheckpoint ?? ((checkpoint) => checkpoint === given?.checkpoint))
          : undefined,
      isRepeat: episode === begun && given?.next === 'answered',
      followUp: isLost ? null : this.followUp(history, conversation, given, stamp?.episode),
      remember: ({ text, toolCalls }, { hasInvalidCall, ...where }) => {
        // Agents ask again after a broken call. That is no branch, or its penalty would be excluded.
        if (given && goesOn && !hasInvalidCall) given.next = 'answered';
        const said = { text: prefill + text, toolCalls };
        const reply = { conversation, toolCallId: toolCalls[0]?.id, ...where };
        return this.replies.add(seed, prompt, said, { next: 'none', ...reply });
      },
    };
  }

  private takeUp(seed: string, last: LastReply, stamped: string | undefined): Given | undefined {
    // Among several gateways, a reply that is not found here was most likely given by another.
    const given =
      this.replies.find(last) ?? (this.alone ? this.replies.findLoosely(seed, last) : undefined);
    if (!given || (stamped && stamped !== given.episode)) return undefined;
    if (given.next === 'none') given.next = 'asked';
    return given;
  }

  /** A lone gateway can tell a repeated opening apart, since it will get the next call too. */
  private begin({ opening }: History): string {
    return this.alone && !this.isFirstSight(opening) ? freshId() : opening;
  }

  private followUp(
    { last, userText }: History,
    conversation: string,
    given: Given | undefined,
    stamped: string | undefined,
  ): EventInput | null {
    if (!last || !userText) return null;
    const episode_id = given?.episode ?? stamped;
    // An unknown reply that keeps coming back is an example in a prompt: no model said it.
    if (!episode_id && !this.isFirstSight(last.digest)) return null;
    return {
      type: 'follow_up',
      // The same on every gateway, so that asking again adds nothing.
      id: digest(stamped ?? given?.inference ?? last.digest, userText),
      conversation_id: given?.conversation ?? conversation,
      episode_id,
      inference_id: given?.inference ?? (stamped ? null : last.digest),
      text: userText.slice(0, MAX_TEXT_LENGTH),
      previous_reply: last.text.slice(-MAX_TEXT_LENGTH),
      interrupted: last.toolCalls.length > 0 || given?.cancelled === true,
    };
  }

  private isFirstSight(key: string): boolean {
    if (this.seen.get(key)) return false;
    this.seen.set(key, true);
    return true;
  }
}
