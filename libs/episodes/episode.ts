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

export function isPastLimit(events: number, { max_events }: PolicyDefined): boolean {
  return max_events !== null && events > max_events;
}

/** By the client's time, so that a reordering on the way changes nothing. Ties go by the log. */
export function inClientOrder<O extends { at: number }>(arrivals: Arrival<O>[]): O[] {
  if (arrivals.length === 1) return [arrivals[0]!.observation];
  return arrivals
    .toSorted((a, b) => a.observation.at - b.observation.at || a.order - b.order)
    .map(({ observation }) => observation);
}

/** The key of an id that is unique only within its conversation. */
export function keyOf(conversationId: string, id: string): string {
  return `${conversationId.length}:${conversationId}${id}`;
}
