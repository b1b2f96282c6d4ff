import { randomUUID } from 'node:crypto';
import type { EventInput } from '../events/input.js';
import type { Shortener } from '../prefixes/shortener.js';

export type EventType = EventInput['type'];

type Input<T extends EventType> = Extract<EventInput, { type: T }>;

/** A signal names its episode. An inference may begin one, and a `close` may end them all. */
type Placed<T extends EventType> = T extends 'inference' | 'close'
  ? { episode_id?: string }
  : { episode_id: string };

/** The log keeps these as text, and the gateway takes any JSON for them. */
interface AnyJson {
  attributes: Record<string, unknown>;
  input: unknown;
}

/** An optional field may also be undefined, whatever the product's compiler settings. */
type Loose<E> = {
  [K in keyof E]:
    (K extends keyof AnyJson ? AnyJson[K] : E[K]) | (undefined extends E[K] ? undefined : never);
};

/** An event as `emit` takes it: that of `schemas/`, but its `id` may be left to the SDK. */
export type OnpolicyEvent<T extends EventType = EventType> = T extends EventType
  ? Loose<Omit<Input<T>, 'id' | 'episode_id'> & { id?: string } & Placed<T>>
  : never;

/** An event's own fields, without those that place it in an episode. */
export type Fields<T extends EventType> = Omit<
  OnpolicyEvent<T>,
  'type' | 'conversation_id' | 'episode_id'
>;

/** The event as it is sent, and as it is sent again: a retry is then a copy, and is ignored. */
export function serialise(
  event: OnpolicyEvent,
  shortener: Shortener | null,
): { id: string; line: string } {
  const id = event.id ?? randomUUID();
  const episode_id = event.episode_id ?? (event.type === 'inference' ? id : undefined);
  if (episode_id === undefined && event.type !== 'close') {
    throw new Error('episode_id: is required, so that a signal cannot reach the wrong episode');
  }
  // This comes before the episode is filled in: one that has no name has no second call.
  const sent =
    shortener && event.type === 'inference' ? shortener.shorten({ ...event, id }) : event;
  return { id, line: JSON.stringify({ ...sent, id, episode_id, at: event.at ?? Date.now() }) };
}
