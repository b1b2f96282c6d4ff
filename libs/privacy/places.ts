import { hash } from 'node:crypto';
import { keyOf } from '../episodes/episode.js';
import { Recent } from '../memory/recent.js';
import type { PackedEvent } from '../records/packed-tokens.js';

const REMEMBERED = 100_000;

/** One fact about each recent conversation, and one about each recent episode. */
export class Places<V> {
  private readonly conversations = new Recent<V>(REMEMBERED);
  private readonly episodes = new Recent<V>(REMEMBERED);
  private isEmpty = true;

  ofConversation(event: PackedEvent): V | undefined {
    return this.isEmpty ? undefined : this.conversations.get(short(event.conversation_id));
  }

  ofEpisode(event: PackedEvent): V | undefined {
    const key = this.isEmpty ? null : episodeKey(event);
    return key === null ? undefined : this.episodes.get(key);
  }

  set(event: PackedEvent, ofEpisode: V, ofConversation = ofEpisode): void {
    this.isEmpty = false;
    this.conversations.set(short(event.conversation_id), ofConversation);
    const key = episodeKey(event);
    if (key !== null) this.episodes.set(key, ofEpisode);
  }
}

/** So that a sender's long ids take no room, and keep no request's text alive. */
const short = (key: string): string => hash('sha1', key, 'base64');

function episodeKey({ type, id, conversation_id, episode_id }: PackedEvent): string | null {
  const episode = episode_id ?? (type === 'inference' ? id : null);
  return episode === null ? null : short(keyOf(conversation_id, episode));
}
