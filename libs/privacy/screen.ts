import type { Config } from '../config/config.js';
import { quickScorer } from '../follow-ups/quick.js';
import type { PackedEvent } from '../records/packed-tokens.js';
import { Consent } from './consent.js';
import { withoutContent, withSurvival } from './content.js';
import { Places } from './places.js';
import { heldSecret, SECRET_MARK } from './reasons.js';
import { hasTokens, isUnreadable, redacted, withoutTokens } from './redaction.js';
import { SecretFinder } from './secrets.js';

export type ScreenConfig = Pick<Config, 'privacy' | 'policies' | 'follow_ups'>;

/**
 * Takes out of events whatever may not be stored. What it decides stands in the event, as `private`
 * or as a mark, so nothing after it needs the settings. A second screening changes nothing.
 */
export class Screen {
  readonly consent: Consent;
  /** Null if redaction is off. */
  readonly finder: SecretFinder | null;
  private readonly withSecret = new Places<true>();
  private readonly scoreFollowUp: ReturnType<typeof quickScorer>;

  constructor({ privacy, policies, follow_ups }: ScreenConfig) {
    const requiring = [...policies.values()].filter(({ require_opt_in }) => require_opt_in);
    this.consent = new Consent(privacy, new Set(requiring.map(({ name }) => name)));
    this.finder = privacy.redact_secrets ? new SecretFinder(privacy.secret_patterns) : null;
    this.scoreFollowUp = quickScorer(follow_ups);
  }

  /** In their order. An event that needs no change is given back as the same object. */
  apply<E extends PackedEvent>(events: E[]): E[] {
    for (const event of events) this.consent.note(event);
    const screened = events.map((event) => this.afterSecret(this.screen(event)));
    // A secret in a tool's input is spelt by the tokens of the call before it.
    return screened.map((event) =>
      event.type === 'inference' && hasTokens(event) && this.withSecret.ofEpisode(event)
        ? withoutTokens(event)
        : event,
    ) as E[];
  }

  /** Marks an inference whose tokens also spell these texts, which it does not hold itself. */
  marked<E extends PackedEvent>(event: E, texts: string[]): E {
    const [secret] = texts.flatMap((text) => this.finder?.find(text) ?? []);
    if (!secret) return event;
    return { ...event, attributes: { ...event.attributes, [SECRET_MARK]: secret.kind } };
  }

  /** For a message that quotes what a client sent. */
  redact(text: string): string {
    return this.finder?.redact(text) ?? text;
  }

  private screen(event: PackedEvent): PackedEvent {
    const verdict = event.private ? 'refused' : this.consent.verdictOn(event);
    if (verdict === 'refused') return this.redacted({ ...this.asNumbers(event), private: true });
    const clean = this.redacted(event);
    if (verdict === 'given') return clean;
    // Whether its episode is private is for the episode's inferences to say.
    const numbers = this.redacted(this.asNumbers(event));
    if (heldSecret(clean)) numbers.attributes[SECRET_MARK] = clean.attributes[SECRET_MARK]!;
    return numbers;
  }

  private redacted(event: PackedEvent): PackedEvent {
    return this.finder ? redacted(event, this.finder) : event;
  }

  /** What the scorer would have read off the text is worked out first. */
  private asNumbers(event: PackedEvent): PackedEvent {
    if (event.type !== 'follow_up') return withoutContent(withSurvival(event));
    const { text, dissatisfied } = event;
    const score = dissatisfied ?? (text === null ? null : this.scoreFollowUp({ ...event, text }));
    return withoutContent({ ...event, dissatisfied: score });
  }

  /** Later prompts repeat a conversation, so those that cannot be read are taken to hold it too. */
  private afterSecret(event: PackedEvent): PackedEvent {
    const isCall = event.type === 'inference';
    const holds =
      heldSecret(event) ||
      (isCall && event.untrainable === 'secret') ||
      (isCall && isUnreadable(event) && this.withSecret.ofConversation(event));
    if (!holds) return event;
    this.withSecret.set(event, true);
    return isCall ? withoutTokens(event) : event;
  }
}
