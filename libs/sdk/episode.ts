import { randomUUID } from 'node:crypto';
import type { EditTracker, FileEdit } from './edit-tracker.js';
import type { Emitter } from './emitter.js';
import type { EventType, Fields, OnpolicyEvent } from './events.js';

/** What the episode's events share. An id that is left out is made up. */
export type EpisodeOptions = Pick<
  OnpolicyEvent<'close'>,
  'episode_id' | 'user_id' | 'scope' | 'attributes' | 'private'
> & { conversation_id?: string | undefined };

/** `fetch`'s `Headers`, or Node's plain object. */
export type ReplyHeaders =
  { get(name: string): unknown } | Record<string, string | string[] | undefined>;

/** One turn of the assistant, or one completion. No method throws, or waits. */
export class Episode {
  readonly conversation_id: string;
  readonly episode_id: string;
  /** Null where the episode may have calls that this object has not seen. */
  #calls: number | null;
  readonly #shared: EpisodeOptions;
  readonly #emitter: Emitter;
  readonly #edits: EditTracker;

  constructor(options: EpisodeOptions, emitter: Emitter, edits: EditTracker) {
    this.episode_id = options.episode_id ?? randomUUID();
    this.conversation_id = options.conversation_id ?? this.episode_id;
    this.#calls = options.episode_id === undefined ? 0 : null;
    this.#shared = { ...options };
    this.#emitter = emitter;
    this.#edits = edits;
  }

  /** For a request to the proxy, which then records the call in this episode. */
  get headers(): Record<string, string> {
    const { user_id: user, scope } = this.#shared;
    const ids = { conversation: this.conversation_id, episode: this.episode_id, user, scope };
    return Object.fromEntries(
      Object.entries<unknown>({ ...ids, private: this.#shared.private ? 'true' : null })
        .filter(([, id]) => id != null)
        .map(([name, id]) => [`x-onpolicy-${name}`, Buffer.from(String(id)).toString('latin1')]),
    );
  }

  /** A model call that did not go through the proxy. Like the other signals, it returns its id. */
  inference(fields: Fields<'inference'>): string {
    const sequence = this.#calls === null ? undefined : ++this.#calls;
    return this.#emit('inference', { sequence, ...defined(fields) });
  }

  toolCall(fields: Fields<'tool_call'>): string {
    return this.#emit('tool_call', fields);
  }

  /** Call it once the file is written. The texts stay here, where its survival is measured. */
  edit(edit: FileEdit): void {
    this.#edits.record(
      {
        key: this.#key,
        isPrivate: Boolean(this.#shared.private),
        sendEdit: (fields) => this.#emit('edit', fields),
        sendCheck: (fields) => this.#emit('edit_check', fields),
      },
      edit,
    );
  }

  /** The user's next message, which judges this episode. */
  followUp(fields: Fields<'follow_up'>): string {
    return this.#emit('follow_up', fields);
  }

  suggestion(fields: Fields<'suggestion'>): string {
    return this.#emit('suggestion', fields);
  }

  feedback(fields: Fields<'feedback'>): string {
    return this.#emit('feedback', fields);
  }

  /** No more signals will come, so the reward need not wait. Its edits get a last check first. */
  close(): void {
    this.#edits.finish(this.#key, () => this.#emit('close', {}));
  }

  get #key(): string {
    return JSON.stringify([this.conversation_id, this.episode_id]);
  }

  /** An event's own fields win, but it adds to the attributes, and cannot undo `private`. */
  #emit<T extends EventType>(type: T, fields: Fields<T>): string {
    const { conversation_id, episode_id } = this;
    const { attributes } = this.#shared;
    const own = defined(fields) as EpisodeOptions;
    const event = { ...this.#shared, ...own, type, conversation_id, episode_id };
    if (this.#shared.private) event.private = true;
    if (own.attributes && attributes) event.attributes = { ...attributes, ...own.attributes };
    return this.#emitter.emit(event as OnpolicyEvent);
  }
}

function defined<T extends object>(fields: T): T {
  const entries = Object.entries({ ...fields }).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries) as T;
}

/** The episode that a reply of the proxy names. Its ids are UTF-8, which Node reads as Latin-1. */
export function idsIn(headers: ReplyHeaders): EpisodeOptions | null {
  const [conversation_id, episode_id] = ['conversation', 'episode'].map((part) => {
    const name = `x-onpolicy-${part}`;
    const value =
      typeof headers.get === 'function'
        ? headers.get(name)
        : (headers as Record<string, unknown>)[name];
    return typeof value === 'string' ? Buffer.from(value, 'latin1').toString() : '';
  });
  return conversation_id && episode_id ? { conversation_id, episode_id } : null;
}
