import { isDeepStrictEqual } from 'node:util';
import type { Convention } from '../records/types.js';
import { creditOf, NO_CREDIT, verdictOf, type Arms } from './credit.js';
import type { Derived } from './deriving/derive.js';
import { conflicts, idOf, insertAlike, textOfRule } from './rules.js';
import type { ConventionSettings } from './settings.js';
import { serves, type Stored } from './stored.js';

/** What is known of one scope. */
export interface Review {
  policy: string;
  scope: string;
  stored: readonly Stored[];
  derived: readonly Derived[];
  arms: ReadonlyMap<string, Arms>;
  now: number;
}

/** The records that bring a scope's conventions up to date: none, if nothing has changed. */
export function review(known: Review, settings: ConventionSettings): Convention[] {
  const { policy, scope, stored, derived, arms, now } = known;
  const next = new Map(stored.map((one) => [one.id, { ...one }]));
  const retire = (one: Stored, retired_reason: string): void => {
    Object.assign(one, { status: 'retired', retired_at: now, retired_reason });
  };

  const pinned = stored.filter(({ status }) => status === 'pinned');
  for (const one of next.values()) {
    if (one.status === 'active' && pinned.some((pin) => conflicts(pin, one)))
      retire(one, 'contradicted');
    const own = arms.get(one.id);
    if (one.status !== 'active' || !own) continue;
    const verdict = verdictOf(Object.assign(one, creditOf(own, settings)), one.kind, settings);
    if (verdict) retire(one, verdict);
  }

  for (const rule of derived) {
    const id = idOf(policy, scope, rule);
    const alike = [...next.values()].filter((one) => one.id === id || insertAlike(one, rule));
    // Its evidence stays as it was derived: once the model follows it, nobody corrects it.
    if (!alike.every((old) => mayReturn(old, now, settings))) continue;
    const serving = [...next.values()].filter(serves);
    const rivals = serving.filter((one) => conflicts(one, rule));
    if (rivals.some(({ status }) => status === 'pinned')) continue;
    if (serving.length - rivals.length >= settings.max_per_scope) continue;
    for (const rival of rivals) retire(rival, 'contradicted');
    const life = { derived_at: now, retired_at: null, retired_reason: null, mark_reason: null };
    const text = textOfRule(rule);
    next.set(id, { policy, scope, id, text, ...rule, ...life, ...NO_CREDIT, status: 'active' });
  }

  const before = new Map(stored.map((one) => [one.id, one]));
  return [...next.values()]
    .filter((one) => !isSame(one, before.get(one.id)))
    .map(({ status, mark_reason, ...fields }) => ({ type: 'convention', ...fields }));
}

/** A retired one, once all the evidence is newer than its retirement. A deleted one never does. */
function mayReturn(
  { status, retired_at }: Stored,
  now: number,
  settings: ConventionSettings,
): boolean {
  return status === 'retired' && now - settings.lookback >= retired_at!;
}

/** The order of a sum moves its last digits, so the counts say whether the credit is new. */
function isSame(a: Stored, b: Stored | undefined): boolean {
  const essence = ({ gain, gain_low, gain_high, ...rest }: Stored): object => ({
    ...rest,
    gain: gain?.toFixed(6),
  });
  return b !== undefined && isDeepStrictEqual(essence(a), essence(b));
}
