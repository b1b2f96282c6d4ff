import { createHash } from 'node:crypto';
import type { EventInput } from '../events/input.js';
import { isSet, milliseconds, textOf, type OtlpRecord } from './records.js';

/** The fields that all events of one span share. */
export interface Place {
  conversation_id: string;
  episode_id: string;
  at: number | null;
  scope?: string;
  private: boolean;
}

/** A signal's. With neither id, it goes to its conversation's latest episode. */
export interface Address extends Omit<Place, 'episode_id'> {
  episode_id: string | null;
  inference_id: string | null;
}

/** The attribute of the record itself, or else of its resource. */
export function settingOf(
  { attributes, resource }: OtlpRecord,
  ...keys: string[]
): string | undefined {
  return textOf(attributes, ...keys) ?? textOf(resource, ...keys);
}

/** Copilot Chat for VS Code, whose `service.name` can be changed. */
export function isCopilotChat({ name, attributes, resource }: OtlpRecord): boolean {
  if (resource.get('service.name') === 'copilot-chat') return true;
  const isOwn = (key: string): boolean => key.startsWith('copilot_chat.');
  return resource.has('session.id') && (isOwn(name) || [...attributes.keys()].some(isOwn));
}

/**
 * Copilot Chat gives its three kinds of span three different ideas of a conversation, and its log
 * records none. The editor window's `session.id` is all that they share.
 */
export function windowOf(record: OtlpRecord): string | undefined {
  return isCopilotChat(record) ? textOf(record.resource, 'session.id') : undefined;
}

export function namedConversation(record: OtlpRecord): string | undefined {
  return windowOf(record) ?? textOf(record.attributes, 'gen_ai.conversation.id', 'conversation_id');
}

export function placeIn(conversation: string, traceId: string, record: OtlpRecord): Place {
  return {
    conversation_id: conversation,
    episode_id: textOf(record.attributes, 'onpolicy.episode') ?? traceId,
    at: milliseconds(record.start),
    scope: settingOf(record, 'onpolicy.scope'),
    private: isPrivate(record),
  };
}

export function isPrivate({ attributes, resource }: OtlpRecord): boolean {
  return isSet(attributes, 'onpolicy.private') || isSet(resource, 'onpolicy.private');
}

/**
 * Ties an id to an episode, in the log. A later record that knows the id but not the trace names it
 * as its `inference_id` or `edit_id`, and the rewarder makes the join. The view `signals` hides it.
 */
export function link(id: string, place: Place): EventInput {
  return { type: 'feedback', id, ...place, name: 'otlp.link', value: 0 };
}

export function digest(...parts: unknown[]): string {
  const text = JSON.stringify(parts, (_, part: unknown) =>
    typeof part === 'bigint' ? String(part) : part,
  );
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
