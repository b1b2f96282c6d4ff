import type { PackedEvent } from '../records/packed-tokens.js';
import { configuredOf } from '../scopes/names.js';
import { isAttempt } from '../tasks/rollouts/groups.js';
import { Places } from './places.js';
import type { PrivacySettings } from './settings.js';

/** From the most open to the least. */
const STANDINGS = ['open', 'not_opted_in', 'opted_out'] as const;
type Standing = (typeof STANDINGS)[number];

const stricter = (a: Standing, b: Standing = 'open'): Standing =>
  STANDINGS.indexOf(a) > STANDINGS.indexOf(b) ? a : b;

/** Whether the scope is listed, or lies below one that is, as `acme/web` does below `acme`. */
function isWithin(listed: ReadonlySet<string>, scope: string | null): boolean {
  if (scope === null) return false;
  for (let at = scope.indexOf('/'); at !== -1; at = scope.indexOf('/', at + 1)) {
    if (listed.has(scope.slice(0, at))) return true;
  }
  return listed.has(scope);
}

/**
 * Says whose text may be kept. A signal names no policy and often no scope, so it goes by the
 * inferences that this process has seen of its episode or, failing that, of its conversation.
 */
export class Consent {
  private readonly optedOut: ReadonlySet<string>;
  private readonly optedIn: ReadonlySet<string>;
  private readonly places = new Places<Standing>();

  /** `requiring` are the policies with `require_opt_in`. */
  constructor(
    settings: Pick<PrivacySettings, 'opted_out' | 'opted_in'>,
    private readonly requiring: ReadonlySet<string>,
  ) {
    this.optedOut = new Set(settings.opted_out);
    this.optedIn = new Set(settings.opted_in);
  }

  /** Whether every event may be kept. */
  get isUniversal(): boolean {
    return this.optedOut.size === 0 && this.requiring.size === 0;
  }

  allows(policy: string, scope: string | null): boolean {
    return this.standingOf(policy, scope) === 'open';
  }

  /** Call it for all the events at hand before `verdictOn`, so that their order does not matter. */
  note(event: PackedEvent): void {
    if (this.isUniversal) return;
    const standing = this.ownStanding(event);
    if (!standing) return;
    const { places } = this;
    places.set(
      event,
      stricter(standing, places.ofEpisode(event)),
      stricter(standing, places.ofConversation(event)),
    );
  }

  /** `unknown` is for a signal that may be of a scope that has not agreed. */
  verdictOn(event: PackedEvent): 'given' | 'refused' | 'unknown' {
    if (this.isUniversal) return 'given';
    const standing = this.ownStanding(event) === 'opted_out' ? 'opted_out' : this.inherited(event);
    return standing ? (standing === 'open' ? 'given' : 'refused') : 'unknown';
  }

  private inherited(event: PackedEvent): Standing | undefined {
    const { places } = this;
    const ofEpisode = places.ofEpisode(event);
    if (event.type === 'inference') {
      // Its prompt may repeat what was said under the scope.
      const isTainted = event.scope === null && places.ofConversation(event) === 'opted_out';
      return isTainted ? 'opted_out' : (ofEpisode ?? this.ownStanding(event));
    }
    if (ofEpisode) return ofEpisode;
    const isCleared = this.requiring.size === 0 || isWithin(this.optedIn, event.scope);
    return event.scope !== null && isCleared ? 'open' : places.ofConversation(event);
  }

  private ownStanding(event: PackedEvent): Standing | undefined {
    if (isWithin(this.optedOut, event.scope)) return 'opted_out';
    if (event.type !== 'inference') return undefined;
    // An attempt at a task is the operator's own.
    const isOwn = event.source === 'synthetic' && isAttempt(event);
    return isOwn ? 'open' : this.standingOf(event.policy, event.scope);
  }

  private standingOf(policy: string, scope: string | null): Standing {
    if (isWithin(this.optedOut, scope)) return 'opted_out';
    const mustAgree = this.requiring.has(configuredOf(policy));
    return mustAgree && !isWithin(this.optedIn, scope) ? 'not_opted_in' : 'open';
  }
}
