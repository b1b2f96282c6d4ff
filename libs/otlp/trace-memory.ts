import { MAX_ID_LENGTH } from '../events/conform.js';
import { Recent } from '../memory/recent.js';
import { RecentEpisodes, REMEMBERED } from './recent-episodes.js';

interface Choice {
  conversation: string;
  /** No span had named one yet. Its events are in the log, so later spans must follow it. */
  isStandIn: boolean;
}

/**
 * What recent traces told. A sender that names the conversation on every record needs none of this.
 * It serves those that name it on some only, whose episodes would else fall apart.
 */
export class TraceMemory {
  readonly episodes = new RecentEpisodes();
  private readonly choices = new Recent<Choice>(REMEMBERED);

  conversationOf(traceId: string, named: string | undefined, standIn = traceId): string {
    const choice = this.choices.peek(traceId) ?? {
      conversation: named ?? standIn,
      isStandIn: !named,
    };
    // A longer one is refused later, and could be megabytes.
    if (choice.conversation.length <= MAX_ID_LENGTH) this.choices.set(traceId, choice);
    return choice.isStandIn ? choice.conversation : (named ?? choice.conversation);
  }

  recall(traceId: string | undefined): string | undefined {
    return traceId === undefined ? undefined : this.choices.peek(traceId)?.conversation;
  }
}
