import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../errors/errors.js';
import { encode } from '../records/codec.js';
import type {
  ObservedInference,
  ObservedSignal,
  Placement,
  PolicyDefined,
  Progress,
  Tick,
  Topics,
} from '../records/types.js';
import { EarlySignals, type Awaited } from './early-signals.js';
import type { ClosedEpisode, Closing } from './episode.js';
import type { Received } from './held-episode.js';
import { IdMemory } from './id-memory.js';
import { OpenEpisodes, type Listed } from './open-episodes.js';

export type Outcome = { type: 'closed'; episode: ClosedEpisode } | Placement;

type Signal = Received<ObservedSignal>;

/** In the memory of events, the episode of one that has yet to find it. No id is empty. */
const UNPLACED = '';

/**
 * Folds one partition of observations into episodes. Each episode closes exactly once, and each
 * event is counted in one episode, late, orphaned or a duplicate. It reads no clock and no
 * configuration, so the same observations always give the same outcomes.
 */
export class EpisodeFold {
  private now = 0;
  private order = 0;
  private limits: Omit<Tick, 'type' | 'time'> = { early_wait_ms: 0, dedup_horizon_ms: 0 };
  private longestAgeMs = 0;
  private readonly definitions = new Map<string, PolicyDefined>();
  private readonly open = new OpenEpisodes();
  private readonly early = new EarlySignals();
  /** Each event seen, with its episode once that is known. */
  private readonly events = new IdMemory();
  private readonly closed = new IdMemory();
  /** Each conversation's newest episode. */
  private readonly latest = new IdMemory();
  private outcomes: Outcome[] = [];

  /**
   * Throws an `InputError`, and changes nothing, for an inference of an undefined policy. `bytes`
   * are the observation's, for a caller that has them.
   */
  observe(observation: Topics['observations'], bytes = encode(observation)): Outcome[] {
    this.outcomes = [];
    switch (observation.type) {
      case 'tick':
        this.limits = observation;
        this.advance(observation.time);
        for (const memory of [this.events, this.closed, this.latest]) memory.sweep(this.now);
        break;
      case 'policy_defined':
        // It comes again with each batch, and episodes should share one copy.
        if (isDeepStrictEqual(observation, this.definitions.get(observation.policy))) break;
        this.definitions.set(observation.policy, observation);
        this.longestAgeMs = Math.max(this.longestAgeMs, observation.max_age_ms);
        break;
      case 'observed_inference': {
        const definition = this.definitions.get(observation.policy);
        if (!definition) throw new InputError(`policy ${observation.policy} was never defined`);
        const inference = this.admit(observation, bytes);
        if (inference) this.addInference(inference, definition);
        break;
      }
      case 'observed_signal': {
        const signal = this.admit(observation, bytes);
        if (signal) this.addSignal(signal);
      }
    }
    return this.outcomes;
  }

  progress(partition: number): Progress {
    return {
      type: 'progress',
      partition,
      time: this.now,
      open_episodes: this.open.size,
      oldest_open: this.open.oldestArrivals(),
    };
  }

  /**
   * Observations before this time no longer bear on anything: an open episode's events are at most
   * its age and one wait old, and whether each was a duplicate depends on one horizon before that.
   */
  get relevantSince(): number {
    const { early_wait_ms, dedup_horizon_ms } = this.limits;
    return this.now - this.longestAgeMs - early_wait_ms - dedup_horizon_ms;
  }

  /** Time never goes back, so no episode can arrive behind progress that was already reported. */
  private advance(time: number): void {
    this.now = Math.max(this.now, time);
    for (let due; (due = this.open.due(this.now));) this.close(due, due.deadline);
    for (const signal of this.early.expired(this.now)) this.report(signal, null, 'orphaned');
  }

  /** Gives an event its place in time, unless it is a duplicate. The caller must remember it. */
  private admit<O extends ObservedInference | ObservedSignal>(
    observation: O,
    bytes: Buffer,
  ): Received<O> | null {
    const { conversation_id, id, arrived_at } = observation;
    this.advance(arrived_at);
    const known = this.events.get(conversation_id, id, this.now);
    if (known === undefined) return { observation, bytes, time: this.now, order: this.order++ };
    this.remember(this.events, conversation_id, id, known);
    return null;
  }

  private addInference(inference: Received<ObservedInference>, definition: PolicyDefined): void {
    const { conversation_id: conversationId, episode_id: episodeId } = inference.observation;
    const early = this.bind(inference, episodeId);
    if (this.isKnown(conversationId, episodeId)) {
      const episode = this.open.get(conversationId, episodeId);
      if (episode?.takes(inference)) this.open.extend(episode, inference);
      else this.report(inference, episodeId, 'late');
    } else {
      this.open.open(inference, definition);
      this.remember(this.latest, conversationId, '', episodeId);
      early.push(
        ...this.early.release(conversationId, `episode:${episodeId}`),
        ...this.early.release(conversationId, 'any episode'),
      );
    }
    this.deliver(early, conversationId, episodeId);
  }

  private addSignal(signal: Signal): void {
    const {
      conversation_id: conversationId,
      id,
      episode_id: named,
      refers_to,
    } = signal.observation;
    if (signal.observation.signal === 'close' && named === null) {
      this.remember(this.events, conversationId, id, UNPLACED);
      for (const episode of this.open.inConversation(conversationId)) {
        this.close(episode, { time: this.now, reason: 'close' });
      }
      return;
    }
    let awaited: Awaited;
    let episodeId: string | undefined;
    if (named !== null) {
      awaited = `episode:${named}`;
      episodeId = this.isKnown(conversationId, named) ? named : undefined;
    } else if (refers_to !== null) {
      awaited = `event:${refers_to}`;
      episodeId = this.events.get(conversationId, refers_to, this.now);
    } else {
      awaited = 'any episode';
      episodeId = this.latest.get(conversationId, '', this.now);
    }
    if (episodeId) this.deliver([signal], conversationId, episodeId);
    else {
      this.remember(this.events, conversationId, id, UNPLACED);
      this.early.hold(signal, awaited, this.now + this.limits.early_wait_ms);
    }
  }

  /** Hands signals to their episode, with all that waited on them, in the order of the log. */
  private deliver(signals: Signal[], conversationId: string, episodeId: string): void {
    // The loop also visits what it appends.
    for (const signal of signals)
      for (const next of this.bind(signal, episodeId)) signals.push(next);
    for (const signal of signals.sort((a, b) => a.order - b.order)) {
      const episode = this.open.get(conversationId, episodeId);
      if (!episode) this.report(signal, episodeId, 'late');
      else if (this.now - signal.time >= episode.definition.window_ms) {
        this.report(signal, null, 'orphaned');
      } else if (signal.observation.signal === 'close') {
        this.close(episode, { time: this.now, reason: 'close' });
      } else if (!episode.takes(signal)) this.report(signal, episodeId, 'late');
      else {
        episode.add(signal);
        if (signal.observation.episode_id === null) this.report(signal, episodeId, 'counted');
      }
    }
  }

  /** Remembers an event's episode, and returns the signals that waited to learn it. */
  private bind(event: Received<ObservedInference> | Signal, episodeId: string): Signal[] {
    const { conversation_id, id } = event.observation;
    this.remember(this.events, conversation_id, id, episodeId);
    return this.early.release(conversation_id, `event:${id}`);
  }

  private isKnown(conversationId: string, episodeId: string): boolean {
    return (
      this.open.get(conversationId, episodeId) !== undefined ||
      this.closed.get(conversationId, episodeId, this.now) !== undefined
    );
  }

  private close(episode: Listed, closing: Closing): void {
    this.open.delete(episode);
    this.remember(this.closed, episode.conversationId, episode.episodeId, '', closing.time);
    this.outcomes.push({ type: 'closed', episode: episode.close(closing) });
  }

  private report(
    event: Received<ObservedInference> | Signal,
    episode_id: string | null,
    outcome: Placement['outcome'],
  ): void {
    const { conversation_id, id, arrived_at } = event.observation;
    // Each late event renews the memory of its episode, so that a straggler never reopens it.
    if (outcome === 'late') this.remember(this.closed, conversation_id, episode_id!, '');
    this.outcomes.push({ type: 'placement', conversation_id, id, arrived_at, episode_id, outcome });
  }

  private remember(
    memory: IdMemory,
    conversationId: string,
    id: string,
    text: string,
    since = this.now,
  ): void {
    memory.set(conversationId, id, text, since + this.limits.dedup_horizon_ms);
  }
}
