import type { ObservedInference, ObservedSignal, PolicyDefined, Reward } from '../records/types.js';

/** An observation, with the fold's time and its place in the partition. */
export interface Arrival<O> {
  observation: O;
  time: number;
  order: number;
}

export interface OpenEpisode {
  conversationId: string;
  episodeId: string;
  /** The definition that it began under. */
  definition: PolicyDefined;
  /** Never empty: an inference opens the episode. */
  inferences: Arrival<ObservedInference>[];
  signals: Arrival<ObservedSignal>[];
}

export interface Closing {
  time: number;
  reason: Reward['close_reason'];
}

export interface ClosedEpisode extends OpenEpisode {
  closing: Closing;
}

export function arrivalOf(episode: OpenEpisode): number {
  return episode.inferences[0]!.time;
}

/** By the client's time, so that a reordering on the way changes nothing. Ties go by the log. */
export function inClientOrder<O extends { at: number }>(arrivals: Arrival<O>[]): O[] {
  return arrivals
    .toSorted((a, b) => a.observation.at - b.observation.at || a.order - b.order)
    .map(({ observation }) => observation);
}

/** When the episode closes if nothing more comes. */
export function deadlineOf(episode: OpenEpisode): Closing {
  const quiet = episode.inferences.at(-1)!.time + episode.definition.window_ms;
  const old = arrivalOf(episode) + episode.definition.max_age_ms;
  return quiet <= old ? { time: quiet, reason: 'window' } : { time: old, reason: 'max_age' };
}

/** The key of an id that is unique only within its conversation. */
export function keyOf(conversationId: string, id: string): string {
  return `${conversationId.length}:${conversationId}${id}`;
}
