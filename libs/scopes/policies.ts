import type { Policy } from '../config/config.js';
import type { Releases } from '../release/releases.js';
import { taskSettings } from '../tasks/rollouts/settings.js';
import { configuredOf, scopePolicyName } from './names.js';

/** For a parent that does without a canary. A scope's adapter cannot: it has a lead to prove. */
const RAMP = [0.5];

/** Attempts at tasks belong to no scope, so they stay with the parent. */
export function scopePolicyOf(parent: Policy, name: string): Policy {
  const { unit, holdback } = parent.scope_adapters!;
  const ramp = parent.canary.ramp.length > 0 ? parent.canary.ramp : RAMP;
  const canary = { ...parent.canary, unit, holdback, ramp };
  return { ...parent, name, canary, tasks: taskSettings.parse({}) };
}

/** The configured policies and, while a parent has `scope_adapters`, those founded under it. */
export class Policies {
  private readonly derived = new Map<string, Policy>();

  constructor(
    private readonly configured: ReadonlyMap<string, Policy>,
    private readonly releases: Pick<Releases, 'scopesOf'>,
  ) {}

  get(name: string): Policy | undefined {
    const parent = this.configured.get(configuredOf(name));
    if (!parent || parent.name === name) return parent;
    if (!parent.scope_adapters || !this.releases.scopesOf(parent.name).has(name)) return undefined;
    if (!this.derived.has(name)) this.derived.set(name, scopePolicyOf(parent, name));
    return this.derived.get(name);
  }

  /** Oldest first. */
  scopesOf(parent: string): Policy[] {
    return [...this.releases.scopesOf(parent)].flatMap((name) => this.get(name) ?? []);
  }

  /** The configured ones come first. */
  all(): Map<string, Policy> {
    const scopes = [...this.configured.keys()].flatMap((parent) => this.scopesOf(parent));
    return new Map([...this.configured.values(), ...scopes].map((one) => [one.name, one]));
  }

  /** The one that answers a scope's requests for a configured policy. Nothing else leads to it. */
  serving(parent: Policy, scope: string | null | undefined): Policy {
    if (!parent.scope_adapters || !scope) return parent;
    return this.get(scopePolicyName(parent.name, scope)) ?? parent;
  }
}
