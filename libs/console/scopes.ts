// What each scope has learned and gained, joined from the routes of the three steps.
import type { ScopeConventions } from '../conventions/requests.js';
import type { Stored } from '../conventions/stored.js';
import type { PolicyStatus } from '../operating/choice.js';
import type { ScopeAdapter, ScopeAdapters } from '../scopes/overview.js';
import type { Step } from '../scopes/steps.js';
import type { Learned, TasteReport } from '../taste/report.js';
import { signed } from '../text/numbers.js';

export interface ScopeRow {
  /** The configured one. */
  policy: string;
  /** Null for an adapter whose scope has no episode left to name it. */
  scope: string | null;
  conventions: Stored[];
  taste: (Learned & Pick<TasteReport, 'in_reward' | 'fitted_at'>) | null;
  adapter: (ScopeAdapter & Pick<ScopeAdapters, 'shared'>) | null;
}

/** The `Client`, or the page's own requests. */
export interface ScopeRoutes {
  conventions(filter: { deleted: boolean }): Promise<ScopeConventions[]>;
  taste(): Promise<TasteReport[]>;
  scopeAdapters(policy: string): Promise<ScopeAdapters>;
}

type Configured = Pick<PolicyStatus, 'name' | 'per_scope'>;

export const policiesWith = (step: Step, policies: Configured[]): string[] =>
  policies.filter(({ per_scope }) => per_scope?.includes(step)).map(({ name }) => name);

/** It asks nothing about a step that is off. Those that have learned most come first. */
export async function gatherScopes(
  policies: Configured[],
  routes: ScopeRoutes,
): Promise<ScopeRow[]> {
  const deriving = policiesWith('conventions', policies);
  const [conventions, tastes, adapters] = await Promise.all([
    deriving.length > 0 ? routes.conventions({ deleted: true }) : [],
    policiesWith('taste', policies).length > 0 ? routes.taste() : [],
    Promise.all(policiesWith('scope_adapters', policies).map((one) => routes.scopeAdapters(one))),
  ]);
  const rows = new Map<string, ScopeRow>();
  const add = (part: Pick<ScopeRow, 'policy' | 'scope'> & Partial<ScopeRow>): void => {
    const row = { conventions: [], taste: null, adapter: null, ...part };
    const key = keyOf(row);
    rows.set(key, { ...(rows.get(key) ?? row), ...part });
  };
  // A policy keeps its conventions when the step is turned off, but serves none.
  for (const own of conventions) if (deriving.includes(own.policy)) add(own);
  for (const { policy, in_reward, fitted_at, scopes } of tastes) {
    for (const { scope, ...learned } of scopes) {
      add({ policy, scope, taste: { ...learned, in_reward, fitted_at } });
    }
  }
  for (const { policy, shared, scopes } of adapters) {
    for (const one of scopes) add({ policy, scope: one.scope, adapter: { ...one, shared } });
  }
  return [...rows.values()].sort(
    (a, b) =>
      progressOf(b) - progressOf(a) ||
      servedOf(b).length - servedOf(a).length ||
      (b.taste?.labels ?? 0) - (a.taste?.labels ?? 0) ||
      byName(a, b),
  );
}

export const keyOf = ({ policy, scope, adapter }: ScopeRow): string =>
  JSON.stringify(scope === null ? [adapter!.policy] : [policy, scope]);

export const nameOf = ({ scope, adapter }: ScopeRow): string => scope ?? adapter!.policy;

export const servedOf = ({ conventions }: ScopeRow): Stored[] =>
  conventions.filter(({ status }) => status === 'active' || status === 'pinned');

export interface Gain {
  change: number;
  low: number;
  high: number;
}

export const gainOf = ({ gain, gain_low, gain_high }: Stored): Gain | null =>
  gain === null ? null : { change: gain, low: gain_low!, high: gain_high! };

/** Of the served convention whose interval begins highest. Gains overlap, so they have no sum. */
export function bestGainOf(row: ScopeRow): Gain | null {
  const gains = servedOf(row).flatMap((one) => gainOf(one) ?? []);
  return gains.sort((a, b) => b.low - a.low)[0] ?? null;
}

export const describeGain = ({ change, low, high }: Gain): string =>
  `${signed(change)} [${signed(low)}, ${signed(high)}]`;

const ADAPTER_STATES = ['not serving', 'in canary', 'serving'] as const;

export function stateOf({ lineage, candidate }: ScopeAdapter): (typeof ADAPTER_STATES)[number] {
  if (lineage.length > 0) return 'serving';
  return candidate?.stage ? 'in canary' : 'not serving';
}

const progressOf = ({ adapter }: ScopeRow): number =>
  adapter ? ADAPTER_STATES.indexOf(stateOf(adapter)) : -1;

const collator = new Intl.Collator('en', { numeric: true });

const byName = (a: ScopeRow, b: ScopeRow): number =>
  collator.compare(nameOf(a), nameOf(b)) || collator.compare(a.policy, b.policy);

const FIGURES = {
  conventions: (row) => servedOf(row).length,
  convention_gain: (row) => bestGainOf(row)?.change,
  labels: ({ taste }) => taste?.labels,
  auc: ({ taste }) => taste?.auc,
  adapter_gain: ({ adapter }) => adapter?.gain?.change,
} satisfies Record<string, (row: ScopeRow) => number | null | undefined>;

export type Order = keyof typeof FIGURES | 'name';

const SCOPES_A_PAGE = 25;

export interface ScopeListing {
  rows: ScopeRow[];
  matches: number;
  page: number;
  pages: number;
}

/** Figures fall and names rise, unless `reversed`. Those without the figure come last either way. */
export function listScopes(
  all: ScopeRow[],
  { search = '', order = '', reversed, page }: Partial<Record<string, string>>,
): ScopeListing {
  const wanted = search.trim().toLowerCase();
  const rows = all.filter((row) =>
    [row.scope, row.adapter?.policy ?? row.policy].some((name) =>
      name?.toLowerCase().includes(wanted),
    ),
  );
  const sign = reversed ? -1 : 1;
  if (order === 'name') rows.sort((a, b) => sign * byName(a, b));
  else if (Object.hasOwn(FIGURES, order)) {
    const rank = (row: ScopeRow): number => {
      const figure = FIGURES[order as keyof typeof FIGURES](row);
      return figure == null ? Number.MAX_VALUE : -sign * figure;
    };
    rows.sort((a, b) => rank(a) - rank(b));
  }
  const pages = Math.max(1, Math.ceil(rows.length / SCOPES_A_PAGE));
  const at = Math.min(Math.max(Math.floor(Number(page)) || 1, 1), pages);
  const shown = rows.slice((at - 1) * SCOPES_A_PAGE, at * SCOPES_A_PAGE);
  return { rows: shown, matches: rows.length, page: at, pages };
}
