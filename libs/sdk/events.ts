import { randomUUID } from 'node:crypto';
import type { EventInput } from '../events/input.js';
import type { Shortener } from '../prefixes/shortener.js';
import { withoutContent, withSurvival } from '../privacy/content.js';
import { SecretFinder } from '../privacy/secrets.js';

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
  let sent = event;
  if (event.private === true) sent = withoutContent(withSurvival(event));
  // This comes before the episode is filled in: one that has no name has no second call.
  else if (shortener && event.type === 'inference') sent = shortened({ ...event, id }, shortener);
  return { id, line: JSON.stringify({ ...sent, id, episode_id, at: event.at ?? Date.now() }) };
}

const finder = new SecretFinder();

/** The gateway would not know the second half of a secret, so a prompt is never cut within one. */
function shortened(
  call: OnpolicyEvent<'inference'> & { id: string },
  shortener: Shortener,
): OnpolicyEvent {
  const short = shortener.shorten(call);
  const [whole, suffix] = [call.prompt_text, short.prompt_suffix_text];
  if (!whole || !suffix) return short;
  const isCut = finder.findAcross(whole.slice(0, -suffix.length), suffix).length > 0;
  return isCut ? { ...call, checksum: short.checksum } : short;
}
