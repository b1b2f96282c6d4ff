import TinyQueue from 'tinyqueue';
import { arrivalOf, deadlineOf, keyOf, type OpenEpisode } from './episode.js';

/** The open episodes of a partition: by id, by conversation, by age and by deadline. */
export class OpenEpisodes {
  private readonly byConversation = new Map<string, Map<string, OpenEpisode>>();
  /** Each policy's are in order of arrival. */
  private readonly byPolicy = new Map<string, Map<string, OpenEpisode>>();
  /** Holds keys alone, so a closed episode is freed at once. A deadline that moved is queued anew. */
  private readonly deadlines = new TinyQueue<{ time: number; policy: string; key: string }>(
    [],
    (a, b) => a.time - b.time || Number(a.key > b.key) - Number(a.key < b.key),
  );

  get size(): number {
    return [...this.byPolicy.values()].reduce((total, { size }) => total + size, 0);
  }

  get(conversationId: string, episodeId: string): OpenEpisode | undefined {
    return this.byConversation.get(conversationId)?.get(episodeId);
  }

  inConversation(conversationId: string): OpenEpisode[] {
    return [...(this.byConversation.get(conversationId)?.values() ?? [])];
  }

  add(episode: OpenEpisode): void {
    const { conversationId, episodeId, definition } = episode;
    const key = keyOf(conversationId, episodeId);
    put(this.byConversation, conversationId, episodeId, episode);
    put(this.byPolicy, definition.policy, key, episode);
    this.deadlines.push({ time: deadlineOf(episode).time, policy: definition.policy, key });
  }

  delete({ conversationId, episodeId, definition }: OpenEpisode): void {
    remove(this.byConversation, conversationId, episodeId);
    remove(this.byPolicy, definition.policy, keyOf(conversationId, episodeId));
  }

  /** The episodes whose deadline has come, earliest first. The caller deletes each. */
  *due(now: number): Generator<OpenEpisode> {
    while ((this.deadlines.peek()?.time ?? Infinity) <= now) {
      const queued = this.deadlines.pop()!;
      const episode = this.byPolicy.get(queued.policy)?.get(queued.key);
      if (!episode) continue;
      const { time } = deadlineOf(episode);
      if (time > queued.time) this.deadlines.push({ ...queued, time });
      else yield episode;
    }
  }

  /** By policy, when its oldest open episode arrived. */
  oldestArrivals(): Record<string, number> {
    return Object.fromEntries(
      [...this.byPolicy].map(([policy, [oldest]]) => [policy, arrivalOf(oldest![1])]),
    );
  }
}

type Index = Map<string, Map<string, OpenEpisode>>;

function put(index: Index, group: string, key: string, episode: OpenEpisode): void {
  index.set(group, (index.get(group) ?? new Map<string, OpenEpisode>()).set(key, episode));
}

function remove(index: Index, group: string, key: string): void {
  const members = index.get(group);
  members?.delete(key);
  if (members?.size === 0) index.delete(group);
}
