import { expect, it, jest } from '@jest/globals';
import { scoringSettings } from '../../libs/config/config.js';
import { loadConfig } from '../../libs/config/load.js';
import type { ScopeRow } from '../../libs/console/scopes.js';
import type { PolicyStatus } from '../../libs/operating/choice.js';
import { STEPS, stepsOf } from '../../libs/scopes/steps.js';
import { printScopes, warnOfScopes } from './status-scopes.js';

const row = (scope: string, adapter: object = {}) =>
  ({
    ...{ policy: 'tab', scope, conventions: [], taste: null },
    adapter: { policy: `tab@${scope}`, lineage: ['own'], holds: [], gain: null, ...adapter },
  }) as unknown as ScopeRow;

it('prints ten scopes as text, in the columns of the steps that are on', () => {
  const write = jest.spyOn(process.stdout, 'write').mockReturnValue(true);
  const first = row('a\nb\x1b[2J', { gain: { change: 0.2, low: 0.1, high: 0.3 } });
  const rest = Array.from({ length: 199 }, (_, at) => row(`team-${at}`));
  printScopes([first, ...rest], [{ name: 'tab', per_scope: ['scope_adapters'] } as PolicyStatus]);
  const lines = write.mock.calls.map(([line]) => line);
  write.mockRestore();
  expect(lines).toHaveLength(13);
  expect([lines[1], lines[2], lines[12]]).toEqual([
    'scope    policy  adapter  gain over shared (95%)\n',
    'a b\uFFFD[2J  tab     serving  +0.200 [+0.100, +0.300]\n',
    'and 190 more scopes, which --json and the console list\n',
  ]);
});

it('warns once of all the scopes that need an operator', () => {
  const waiting = row('a', { phase: 'awaiting_approval', candidate: { checkpoint: 'tab@a-0002' } });
  const paused = row('b', { holds: [{ kind: 'paused', reason: 'a drill' }] });
  expect(warnOfScopes([row('c')])).toEqual([]);
  expect(warnOfScopes([waiting, row('c')])).toEqual(['tab@a-0002 awaits your approval']);
  expect(warnOfScopes([paused, waiting])).toEqual([
    expect.stringMatching(/^2 scopes need an operator.*tab@b is paused: a drill/),
  ]);
});

it("knows a stopped folder's steps, and names none by default", () => {
  const tab = { conventions: {}, taste: {}, scope_adapters: {} };
  const saved = scoringSettings(loadConfig({ flags: { policies: { tab } } }));
  const { policies } = loadConfig({ flags: saved });
  expect(stepsOf(policies.get('tab')!)).toEqual({ per_scope: STEPS });
  expect(stepsOf(policies.get('default')!)).toEqual({});
});
