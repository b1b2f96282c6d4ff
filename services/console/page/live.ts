// What the pages read. Each answer is shared by all who ask for it, and is not refreshed while the
// tab is hidden.
import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { Status } from '../../../libs/client/client.js';
import { LEDGER, type EventRow, type LedgerRow } from '../../../libs/console/queries.js';
import { gatherScopes, type ScopeRow } from '../../../libs/console/scopes.js';
import type { ScopeConventions } from '../../../libs/conventions/requests.js';
import type { PolicyStatus } from '../../../libs/operating/choice.js';
import type { PolicyDetails } from '../../../libs/operating/details.js';
import type { ReleaseEvent } from '../../../libs/release/release.js';
import type { TasteReport } from '../../../libs/taste/report.js';
import { get, policyPath, rows } from './gateway.js';

export type Answer<T> = UseQueryResult<T>;

type Ask<T> = (signal: AbortSignal) => Promise<T>;

/** The least pause between two polls, by what an answer costs the pipeline. */
export const PACE_MS = { quick: 2000, usual: 5000, slow: 30_000 };

/** An answer that is slow to come is asked for less often, so the page eases off a busy pipeline. */
const PAUSE_PER_WAIT = 5;
const LONGEST_PAUSE_MS = 60_000;

interface Timed {
  waitedMs: number;
}

function useLive<T>(key: string, ask: Ask<T>, paceMs: number, family = key): Answer<T> {
  return useQuery<Timed & { answer: T }, Error & Timed, T>({
    queryKey: ['live', family, key],
    placeholderData: (data, query) => (query?.queryKey[1] === family ? data : undefined),
    async queryFn({ signal }) {
      const began = performance.now();
      const timed = <Outcome extends object>(outcome: Outcome): Outcome & Timed =>
        Object.assign(outcome, { waitedMs: performance.now() - began });
      try {
        return timed({ answer: await ask(signal) });
      } catch (error) {
        // A query that ran out of time cost the most of all.
        throw timed(error as Error);
      }
    },
    select: ({ answer }) => answer,
    staleTime: paceMs,
    refetchInterval({ state }) {
      const waitedMs = (state.error ?? state.data)?.waitedMs ?? 0;
      return Math.max(paceMs, Math.min(PAUSE_PER_WAIT * waitedMs, LONGEST_PAUSE_MS));
    },
  });
}

export const useRoute = <T>(path: string, paceMs = PACE_MS.usual): Answer<T> =>
  useLive(path, (signal) => get<T>(path, signal), paceMs);

/** While a query loads, the answer to the last of the same `family` stands in for it. */
export const useRows = <Row>(
  query: string,
  paceMs = PACE_MS.usual,
  family?: string,
): Answer<Row[]> => useLive(query, (signal) => rows<Row>(query, signal), paceMs, family);

/** For what does not change, or costs too much to poll. */
export const useOnce = <T>(key: unknown[], ask: Ask<T>): Answer<T> =>
  useQuery({
    queryKey: ['once', ...key],
    queryFn: ({ signal }) => ask(signal),
    staleTime: Infinity,
    // One that failed counts as stale, and would run again at each return to the tab.
    refetchOnWindowFocus: false,
  });

export const useStatus = (): Answer<Status> => useRoute('v1/status', PACE_MS.quick);

export const useLedger = (): Answer<LedgerRow[]> => useRows(LEDGER);

export const usePolicyDetails = (name: string): Answer<PolicyDetails> =>
  useRoute(policyPath(name), PACE_MS.quick);

export const adaptersPath = (parent: string): string => `${policyPath(parent)}/scope-adapters`;

export function useScopes(policies: PolicyStatus[]): Answer<ScopeRow[]> {
  const ask = (signal: AbortSignal): Promise<ScopeRow[]> =>
    gatherScopes(policies, {
      conventions: async ({ deleted }) =>
        (await get<{ scopes: ScopeConventions[] }>(`v1/conventions?deleted=${deleted}`, signal))
          .scopes,
      taste: async () => (await get<{ policies: TasteReport[] }>('v1/taste', signal)).policies,
      scopeAdapters: (parent) => get(adaptersPath(parent), signal),
    });
  const steps = JSON.stringify(policies.map(({ name, per_scope }) => [name, per_scope]));
  return useLive(`scopes ${steps}`, ask, PACE_MS.slow);
}

export interface Logged<Event = ReleaseEvent> extends Pick<EventRow, 'at' | 'position'> {
  event: Event;
}

export function useEvents(query: string): Answer<Logged[]> {
  const ask = async (signal: AbortSignal): Promise<Logged[]> =>
    (await rows<EventRow>(query, signal)).map(({ at, position, type, body }) => ({
      at,
      position,
      event: { ...(JSON.parse(body) as object), type } as ReleaseEvent,
    }));
  return useLive(query, ask, PACE_MS.usual);
}
