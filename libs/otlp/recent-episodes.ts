import { parseEvent, type EventInput } from '../events/input.js';
import { Recent } from '../memory/recent.js';
import type { Inference } from '../records/types.js';
import { digest, link } from './place.js';

/** An episode, as its latest inference told of it. */
export interface Seen extends Pick<Inference, 'policy' | 'user_id' | 'scope' | 'private'> {
  conversation_id: string;
  episode_id: string;
  /** False if only an agent's span was seen. */
  hasCall: boolean;
  hasResponseId: boolean;
}

/** What a log record may know its episode by. */
export type Names = Partial<Record<'trace' | 'response' | 'conversation', string>>;

interface Waiting {
  keys: string[];
  events: EventInput[];
}

export const REMEMBERED = 50_000;
const MAX_WAITING = 10_000;

/**
 * Lets a log record find its episode, whichever comes first. Exporters send logs and spans on
 * separate timers, so a record often outruns the span in which it was written.
 */
export class RecentEpisodes {
  private readonly seen = {
    trace: new Recent<Seen>(REMEMBERED),
    response: new Recent<Seen>(REMEMBERED),
    conversation: new Recent<Seen>(REMEMBERED),
  };
  /** Oldest first. */
  private readonly waiting = new Set<Waiting>();
  private readonly waitingFor = new Map<string, Set<Waiting>>();

  find(by: keyof Names, name: string | undefined): Seen | undefined {
    return name ? this.seen[by].peek(digest(name)) : undefined;
  }

  /** Gives the events that waited for this episode, now addressed to it. */
  add(names: Names, episode: Seen): EventInput[] {
    for (const [by, name] of entriesOf(names)) this.seen[by].set(digest(name), episode);
    const released = new Set(keysOf(names).flatMap((key) => [...(this.waitingFor.get(key) ?? [])]));
    for (const waiting of released) this.forget(waiting);
    return [...released].flatMap(({ events }) => events.flatMap((event) => again(event, episode)));
  }

  /** The events go to the log as well, so a restart loses only their way to the episode. */
  wait(names: Names, events: EventInput[]): void {
    // One that is malformed must fail now, and not with the span that releases it.
    for (const event of events) parseEvent(event);
    const waiting = { keys: keysOf(names), events };
    for (const key of waiting.keys) {
      this.waitingFor.set(key, (this.waitingFor.get(key) ?? new Set<Waiting>()).add(waiting));
    }
    this.waiting.add(waiting);
    if (this.waiting.size > MAX_WAITING) this.forget(this.waiting.values().next().value!);
  }

  private forget(waiting: Waiting): void {
    this.waiting.delete(waiting);
    for (const key of waiting.keys) {
      const others = this.waitingFor.get(key)!;
      others.delete(waiting);
      if (others.size === 0) this.waitingFor.delete(key);
    }
  }
}

export function addressed(event: EventInput, episode: Seen): EventInput {
  const { conversation_id, episode_id } = episode;
  return { ...event, conversation_id, episode_id, private: event.private || episode.private };
}

/** Within its conversation a second copy is dropped, so the first needs a link to go by. */
function again(event: EventInput, episode: Seen): EventInput[] {
  const { conversation_id, episode_id } = episode;
  if (event.conversation_id !== conversation_id) return [addressed(event, episode)];
  const named = 'edit_id' in event ? event.edit_id : 'inference_id' in event && event.inference_id;
  if (event.episode_id || !named) return [];
  return [link(named, { conversation_id, episode_id, at: null, private: false })];
}

function entriesOf(names: Names): [keyof Names, string][] {
  return Object.entries(names).filter(([, name]) => name) as [keyof Names, string][];
}

/** Hashed, so that a sender's long names take no room. */
function keysOf(names: Names): string[] {
  return entriesOf(names).map((entry) => digest(entry));
}
