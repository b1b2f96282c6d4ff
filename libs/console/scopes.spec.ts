import { describe, expect, it } from '@jest/globals';
import type { Stored } from '../conventions/stored.js';
import type { PolicyStatus } from '../operating/choice.js';
import type { ScopeAdapter } from '../scopes/overview.js';
import { STEPS, type Step } from '../scopes/steps.js';
import type { TasteReport } from '../taste/report.js';
import { policiesIn } from './ledger.js';
import { placeOf, rollbackOf } from './lineage.js';
import type { LedgerRow } from './queries.js';
import { foldScopes, ownerOf, scopeStatusOf } from './scope-policies.js';
import { bestGainOf, gatherScopes, listScopes, nameOf, type ScopeRow } from './scopes.js';

const convention = (status: string, gain: number | null = null, reach = 0.125) =>
  ({ status, gain, gain_low: gain && gain - reach, gain_high: gain && gain + reach }) as Stored;

const adapter = (policy: string, scope: string | null, lineage: string[] = []) =>
  ({
    policy,
    scope,
    lineage,
    candidate: null,
    holds: [],
    live: lineage[0],
  }) as unknown as ScopeAdapter;

const ADAPTERS = {
  ...{ policy: 'tab', enabled: true, shared: 'tab-0002' },
  scopes: [
    adapter('tab@1', null),
    adapter('tab@2', null),
    adapter('tab@3', 'shop', ['tab@3-0001']),
  ],
};

async function gather(steps: Record<string, Step[] | undefined>) {
  const asked: string[] = [];
  const answer = <T>(route: string, value: T) => (asked.push(route), Promise.resolve(value));
  const scopes = [
    { scope: '__proto__', labels: 90 },
    { scope: 'shop', labels: 40 },
  ];
  const rows = await gatherScopes(
    Object.entries(steps).map(([name, per_scope]) => ({ name, per_scope })),
    {
      conventions: () =>
        answer('conventions', [
          { policy: 'chat', scope: 'shop', conventions: [convention('pinned')] },
          { policy: 'tab', scope: 'shop', conventions: [convention('active')] },
        ]),
      taste: () => answer('taste', [{ policy: 'tab', in_reward: true, scopes } as TasteReport]),
      scopeAdapters: (policy) => answer(`adapters of ${policy}`, ADAPTERS),
    },
  );
  return { rows, asked };
}

describe('gathering scopes', () => {
  it('joins the steps by policy and scope, and keeps nameless adapters apart', async () => {
    const { rows } = await gather({ tab: [...STEPS], chat: ['conventions'] });
    expect(rows.map((row) => `${row.policy} ${nameOf(row)}`)).toEqual([
      ...['tab shop', 'tab tab@1', 'tab tab@2', 'chat shop', 'tab __proto__'],
    ]);
    expect(rows[0]).toMatchObject({
      conventions: [{ status: 'active' }],
      taste: { labels: 40, in_reward: true },
      adapter: { policy: 'tab@3', shared: 'tab-0002' },
    });
    expect(rows[3]).toMatchObject({ taste: null, adapter: null });
  });

  it('asks for, and shows, only the steps that are on', async () => {
    expect(await gather({ tab: undefined })).toEqual({ rows: [], asked: [] });
    expect(await gather({ tab: undefined, chat: ['conventions'] })).toMatchObject({
      rows: [{ policy: 'chat' }],
      asked: ['conventions'],
    });
  });
});

const row = (scope: string, ...conventions: Stored[]): ScopeRow => ({
  ...{ policy: 'tab', scope, conventions, taste: null, adapter: null },
});

it("a scope's best gain is the surest of those that are served", () => {
  const own = [convention('retired', 2), convention('active', 1, 4), convention('pinned', 0.5)];
  expect(bestGainOf(row('a', ...own))).toEqual({ change: 0.5, low: 0.375, high: 0.625 });
  expect(bestGainOf(row('a', convention('active'), convention('deleted', 1)))).toBeNull();
});

describe('a list of scopes', () => {
  const rows = [
    row('b-10'),
    row('b-9', convention('active', -1)),
    row('A', convention('active', 1)),
  ];

  it.each([
    [{}, 'b-10 b-9 A'],
    [{ order: 'constructor' }, 'b-10 b-9 A'],
    [{ order: 'name' }, 'A b-9 b-10'],
    [{ order: 'convention_gain' }, 'A b-9 b-10'],
    [{ order: 'convention_gain', reversed: 'true' }, 'b-9 A b-10'],
    [{ search: ' B-1 ' }, 'b-10'],
    [{ search: '.*' }, ''],
  ])('with %j is %s', (params, names) => {
    expect(listScopes(rows, params).rows.map(nameOf).join(' ')).toBe(names);
  });

  it.each([
    ['2', 2, 25],
    ['99', 3, 1],
    ['-1', 1, 25],
    ['x', 1, 25],
  ])('takes page %s as %d', (asked, page, length) => {
    const many = Array.from({ length: 51 }, (_, at) => row(`${at}`));
    const listing = listScopes(many, { page: asked });
    expect(listing).toMatchObject({ page, pages: 3, matches: 51, rows: { length } });
    expect(listing.rows[0]!.scope).toBe(`${25 * (page - 1)}`);
  });
});

describe("a scope's policy", () => {
  it('stands with its siblings in the ledger, and in no picker', () => {
    const ledger = ['tab', 'tab@1', 'tab@2'].map((policy): LedgerRow => ({
      policy,
      status: 'ready',
      excluded_reason: null,
      episodes: 2,
    }));
    expect(foldScopes(ledger)).toEqual([ledger[0], { ...ledger[0], policy: 'tab@*', episodes: 4 }]);
    expect(policiesIn([], ledger)).toEqual(['tab']);
  });

  it("leads to its parent's page for a shared checkpoint", () => {
    const owners = ['tab@1-0001', 'tab-0001', 'base'].map((name) => ownerOf('tab@1', name));
    expect([...owners, ownerOf('tab', 'base')]).toEqual(['tab@1', 'tab', 'tab', 'tab']);
  });

  it('has a release of its own, which rolls back to the shared checkpoint', () => {
    const parent = { name: 'tab', reward: 'tab', live: 'tab-0002', halted: 'why' } as PolicyStatus;
    const own = scopeStatusOf('tab@3', parent, ADAPTERS)!;
    expect(own).toMatchObject({ name: 'tab@3', reward: 'tab', live: 'tab@3-0001', halted: null });
    expect(rollbackOf(own.live, own, [own.live]).restored).toBe('tab-0002');
    expect(placeOf({ checkpoint: 'tab-0002', parent: null, decision: null }, own, [])).toBe(
      'shared',
    );
    expect(scopeStatusOf('tab@4', parent, ADAPTERS)).toBeUndefined();
  });
});
