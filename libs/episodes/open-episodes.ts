import type { ObservedInference, PolicyDefined } from '../records/types.js';
import { HeldEpisode, type Received } from './held-episode.js';
import { Line, type Place } from './line.js';

/** So few take little memory as objects, and are then spared a second decoding. */
const UNPACKED = 2000;

/**
 * The episodes of one policy with the same window and maximum age. Time only moves on, so each of
 * the two lines is in order of one kind of deadline, with no sorting.
 */
interface Lane {
  key: string;
  policy: string;
  byArrival: Line<Listed>;
  byLastInference: Line<Listed>;
}

class Listed extends HeldEpisode {
  readonly byArrival: Place<Listed>;
  byLastInference: Place<Listed>;

  constructor(
    first: Received<ObservedInference>,
    definition: PolicyDefined,
    readonly lane: Lane,
    packs: boolean,
  ) {
    super(first, definition, packs);
    this.byArrival = lane.byArrival.join(this);
    this.byLastInference = lane.byLastInference.join(this);
  }
}

export type { Listed };

/** The open episodes of a partition. No step costs more when there are more of them. */
export class OpenEpisodes {
  size = 0;
  /** Most conversations have one open episode, which gets no map of its own. */
  private readonly byConversation = new Map<string, Listed | Map<string, Listed>>();
  private readonly lanes = new Map<string, Lane>();
  private readonly laneKeys = new WeakMap<PolicyDefined, string>();
  /** No deadline comes before this. */
  private soonest = Infinity;

  get(conversationId: string, episodeId: string): Listed | undefined {
    const found = this.byConversation.get(conversationId);
    if (found instanceof Map) return found.get(episodeId);
    return found?.episodeId === episodeId ? found : undefined;
  }

  inConversation(conversationId: string): Listed[] {
    const found = this.byConversation.get(conversationId);
    return found instanceof Map ? [...found.values()] : found ? [found] : [];
  }

  open(first: Received<ObservedInference>, definition: PolicyDefined): void {
    const episode = new Listed(first, definition, this.laneOf(definition), this.size >= UNPACKED);
    const { conversationId, episodeId } = episode;
    const others = this.byConversation.get(conversationId);
    if (!others) this.byConversation.set(conversationId, episode);
    else if (others instanceof Map) others.set(episodeId, episode);
    else {
      const both = new Map([others, episode].map((each) => [each.episodeId, each]));
      this.byConversation.set(conversationId, both);
    }
    this.size++;
    this.soonest = Math.min(this.soonest, episode.deadline.time);
  }

  extend(episode: Listed, inference: Received<ObservedInference>): void {
    episode.add(inference);
    episode.lane.byLastInference.leave(episode.byLastInference);
    episode.byLastInference = episode.lane.byLastInference.join(episode);
  }

  delete({ conversationId, episodeId, lane, byArrival, byLastInference }: Listed): void {
    const found = this.byConversation.get(conversationId);
    if (found instanceof Map && found.size > 1) found.delete(episodeId);
    else this.byConversation.delete(conversationId);
    lane.byArrival.leave(byArrival);
    lane.byLastInference.leave(byLastInference);
    if (!lane.byArrival.first) this.lanes.delete(lane.key);
    this.size--;
  }

  /** The episode whose deadline is first, if that has come. */
  due(now: number): Listed | undefined {
    if (now < this.soonest) return undefined;
    let next: Listed | undefined;
    this.soonest = Infinity;
    for (const { byArrival, byLastInference } of this.lanes.values()) {
      for (const episode of [byArrival.first!, byLastInference.first!]) {
        const { time } = episode.deadline;
        // A replay may have made the lanes in another order, so that settles no tie.
        if (time > this.soonest || (time === this.soonest && episode.order > next!.order)) continue;
        next = episode;
        this.soonest = time;
      }
    }
    return this.soonest <= now ? next : undefined;
  }

  /** By policy, when its oldest open episode arrived. */
  oldestArrivals(): Record<string, number> {
    const oldest = new Map<string, number>();
    for (const { policy, byArrival } of this.lanes.values()) {
      oldest.set(policy, Math.min(oldest.get(policy) ?? Infinity, byArrival.first!.arrivedAt));
    }
    return Object.fromEntries(oldest);
  }

  private laneOf(definition: PolicyDefined): Lane {
    const { policy, window_ms, max_age_ms } = definition;
    let key = this.laneKeys.get(definition);
    if (key === undefined)
      this.laneKeys.set(definition, (key = `${window_ms} ${max_age_ms} ${policy}`));
    let lane = this.lanes.get(key);
    if (!lane) {
      lane = { key, policy, byArrival: new Line(), byLastInference: new Line() };
      this.lanes.set(key, lane);
    }
    return lane;
  }
}
