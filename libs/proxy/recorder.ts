import type { Logger } from 'pino';
import { describeError } from '../errors/errors.js';
import { parseEvent, type EventInput, type UsageEvent } from '../events/input.js';
import { merged } from '../memory/merged.js';
import { Shortener } from '../prefixes/shortener.js';
import type { Screen } from '../privacy/screen.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import type { Recording } from './exchange.js';

/** How many events may wait for the log's return, and how much text in them. */
const MAX_OWED = 100_000;
const MAX_OWED_CHARACTERS = 32 * 2 ** 20;

/** For the last prompts of recent episodes. */
const MAX_PREFIX_BYTES = 256 * 2 ** 20;

const CONVERSATIONS_PER_RETRY = 500;

export interface RecorderParts {
  screen: Screen;
  append(events: PackedEvent[]): Promise<void>;
  /** Whether `append` refused the events for their size. */
  isTooLarge(error: unknown): boolean;
  logger: Logger;
  /** How long a call's events may wait for others, so that one commit carries many. */
  lingerMs?: number;
}

/**
 * Writes the proxy's events without keeping a user waiting. Of a call that the log did not take it
 * keeps a note, which is written when the log is back and excludes the episode: a gap in `sequence`
 * would not show a lost last call. The note has the call's id, so it is void if the call did land.
 */
export class Recorder {
  /** Inferences that the log did not take. */
  unrecorded = 0;
  private readonly owed = new Map<string, UsageEvent[]>();
  private readonly size = { events: 0, characters: 0 };
  private readonly writing = new Set<Promise<void>>();
  private readonly shortener = new Shortener(MAX_PREFIX_BYTES);
  private readonly lingering: UsageEvent[] = [];
  private timer?: NodeJS.Timeout;

  constructor(private readonly parts: RecorderParts) {}

  record(recordings: Recording[], signals: EventInput[] = []): void {
    const { screen } = this.parts;
    for (const recording of recordings) {
      const call = screen.marked(this.inferenceOf(recording), recording.unstored ?? []);
      // A prompt is screened whole, since its parent's share may end within a secret.
      for (const event of screen.apply([call, ...recording.signals.map(parseEvent)]))
        this.lingering.push(this.shortened(event, recording));
    }
    this.lingering.push(...screen.apply(signals.map(parseEvent)));
    const { lingerMs } = this.parts;
    if (lingerMs) this.timer ??= setTimeout(() => this.writeLingering(), lingerMs);
    else this.writeLingering();
  }

  /** Appends events behind what lingers or is owed, which a `close` must not pass. */
  async append(events: PackedEvent[]): Promise<void> {
    this.writeLingering();
    await this.appendInTurn(this.parts.screen.apply(events));
  }

  /** Writes what is owed. Throws while the log is down. */
  async repay(): Promise<void> {
    while (this.owed.size > 0) {
      const oldest: string[] = [];
      for (const conversation of this.owed.keys()) {
        if (oldest.push(conversation) === CONVERSATIONS_PER_RETRY) break;
      }
      await this.appendBehind(oldest, []);
    }
  }

  /** Resolves once the log has taken or refused all that was recorded so far. */
  async flush(): Promise<void> {
    this.writeLingering();
    await Promise.all(this.writing);
  }

  async drain(): Promise<void> {
    await this.flush();
    await this.repay();
  }

  private writeLingering(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.lingering.length === 0) return;
    const write = this.write(this.lingering.splice(0)).finally(() => this.writing.delete(write));
    this.writing.add(write);
  }

  private async appendInTurn(events: PackedEvent[]): Promise<void> {
    if (this.owed.size === 0) return this.parts.append(events);
    await this.appendBehind(
      events.map(({ conversation_id }) => conversation_id),
      events,
    );
  }

  private async appendBehind(conversations: string[], events: PackedEvent[]): Promise<void> {
    const owed = [...new Set(conversations)].flatMap((id) => this.owed.get(id) ?? []);
    // They stay owed until they are durable. Writing one twice does no harm.
    await this.parts.append([...owed, ...events]);
    for (const event of owed) this.forget(event);
  }

  private async write(events: UsageEvent[]): Promise<void> {
    try {
      await this.appendInTurn(events).catch((error: unknown) => {
        // Whether their tokens are lost or only their text, later calls cannot refer to these.
        for (const event of events) if (event.type === 'inference') this.shortener.forget(event);
        if (!this.parts.isTooLarge(error)) throw error;
        return this.appendInTurn(events.map(withoutText));
      });
    } catch (error) {
      const wasHealthy = this.size.events === 0;
      this.unrecorded += events.filter(({ type }) => type === 'inference').length;
      for (const event of events) this.owe(noteOf(event));
      if (wasHealthy)
        this.parts.logger.error({ unrecorded: this.unrecorded }, describeError(error));
    }
  }

  private owe(event: UsageEvent): void {
    if (this.size.events >= MAX_OWED) return;
    if (charactersOf(event) > 0 && this.size.characters >= MAX_OWED_CHARACTERS) return;
    this.owed.set(event.conversation_id, [...(this.owed.get(event.conversation_id) ?? []), event]);
    this.size.events++;
    this.size.characters += charactersOf(event);
  }

  private forget(event: UsageEvent): void {
    const owed = this.owed.get(event.conversation_id) ?? [];
    if (!owed.includes(event)) return;
    if (owed.length === 1) this.owed.delete(event.conversation_id);
    else this.owed.set(event.conversation_id, owed.toSpliced(owed.indexOf(event), 1));
    this.size.events--;
    this.size.characters -= charactersOf(event);
  }

  private shortened(event: UsageEvent, { sharesPrefix }: Recording): UsageEvent {
    return sharesPrefix && event.type === 'inference' ? this.shortener.shorten(event) : event;
  }

  /** If what was captured is not valid, the call goes in without it, which excludes its episode. */
  private inferenceOf({ call, captured }: Recording): UsageEvent {
    try {
      return parseEvent(merged(captured, call));
    } catch (error) {
      // A client's bad sampling is the usual cause, and the server has refused it too.
      if (call.finish_reason !== 'error') {
        // The cause quotes a value, and only its field is sure to be nobody's text.
        const [field] = describeError(error).split(', got ');
        this.parts.logger.warn(`an inference is recorded without its tokens: ${field!}`);
      }
      return parseEvent(call);
    }
  }
}

/** Training needs the tokens alone. */
function withoutText(event: UsageEvent): UsageEvent {
  if (event.type === 'tool_call') {
    const { valid_tools, ...attributes } = event.attributes;
    return { ...event, name: event.name.slice(0, 256), input: null, attributes };
  }
  if (event.type !== 'inference') return event;
  const prompt = { prompt_text: null, text_prefix_bytes: null, prompt_suffix_text: null };
  return { ...event, ...prompt, completion_text: null };
}

function noteOf(event: UsageEvent): UsageEvent {
  const note = withoutText(event);
  if (note.type !== 'inference') return note;
  const tokens = {
    prompt_tokens: [],
    prompt_suffix_tokens: [],
    completion_tokens: [],
    logprobs: [],
  };
  const link = { parent_id: null, prefix_length: null, parent_checksum: null };
  return { ...note, ...tokens, ...link, sampling: null, untrainable: 'lost_call' };
}

function charactersOf(event: UsageEvent): number {
  if (event.type !== 'follow_up') return 0;
  return (event.text?.length ?? 0) + (event.previous_reply?.length ?? 0);
}
