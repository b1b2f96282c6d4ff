import { decode } from '../records/codec.js';
import type { ObservedInference, ObservedSignal, PolicyDefined } from '../records/types.js';
import { isPastLimit, type Arrival, type ClosedEpisode, type Closing } from './episode.js';

/** An arrival, with the bytes that its observation was read from. */
export interface Received<O> extends Arrival<O> {
  bytes: Buffer;
}

interface Packed {
  /** Packed, it is the bytes, one to a character: a third of the objects' size, and nothing for a collector to walk. */
  content: string | ObservedInference | ObservedSignal;
  time: number;
  order: number;
  earlier: Packed | null;
}

/** An open episode. Among many, its observations stay packed until it closes. */
export class HeldEpisode {
  readonly conversationId: string;
  readonly episodeId: string;
  readonly arrivedAt: number;
  /** Its place among the partition's episodes. */
  readonly order: number;
  private lastInferenceAt: number;
  private newest: Packed | null = null;
  private events = 0;
  private isConfidential = false;

  constructor(
    first: Received<ObservedInference>,
    /** The definition that it began under. */
    readonly definition: PolicyDefined,
    private readonly packs: boolean,
  ) {
    this.conversationId = first.observation.conversation_id;
    this.episodeId = first.observation.episode_id;
    this.arrivedAt = this.lastInferenceAt = first.time;
    this.order = first.order;
    this.add(first);
  }

  /** When it closes if nothing more comes. */
  get deadline(): Closing {
    const quiet = this.lastInferenceAt + this.definition.window_ms;
    const old = this.arrivedAt + this.definition.max_age_ms;
    return quiet <= old ? { time: quiet, reason: 'window' } : { time: old, reason: 'max_age' };
  }

  /**
   * It takes one event more than its limit, by which its price is known wherever it is worked out.
   * After that it takes only the first that is private or held a secret, which keeps it out of training.
   */
  takes({ observation }: Received<ObservedInference | ObservedSignal>): boolean {
    if (!isPastLimit(this.events, this.definition)) return true;
    return !this.isConfidential && isConfidential(observation);
  }

  add({ observation, bytes, time, order }: Received<ObservedInference | ObservedSignal>): void {
    if (observation.type === 'observed_inference') this.lastInferenceAt = time;
    this.events++;
    this.isConfidential ||= isConfidential(observation);
    const content = this.packs ? bytes.toString('latin1') : observation;
    this.newest = { content, time, order, earlier: this.newest };
  }

  close(closing: Closing): ClosedEpisode {
    const inferences: Arrival<ObservedInference>[] = [];
    const signals: Arrival<ObservedSignal>[] = [];
    for (let packed = this.newest; packed; packed = packed.earlier) {
      const { content, time, order } = packed;
      const observation =
        typeof content === 'string'
          ? decode('observations', Buffer.from(content, 'latin1'))
          : content;
      if (observation.type === 'observed_inference') inferences.push({ observation, time, order });
      else if (observation.type === 'observed_signal') signals.push({ observation, time, order });
    }
    const { conversationId, episodeId, definition } = this;
    inferences.reverse();
    signals.reverse();
    return { conversationId, episodeId, definition, inferences, signals, closing };
  }
}

function isConfidential(observation: ObservedInference | ObservedSignal): boolean {
  return observation.type === 'observed_signal'
    ? observation.private || observation.secret
    : observation.untrainable === 'private' || observation.untrainable === 'secret';
}
