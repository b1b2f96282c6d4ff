import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { packagePath } from '../package/paths.js';
import type { CanaryStarted, CheckpointPublished } from '../records/types.js';
import { assign, draw, splitOf, type Split } from './assignment.js';
import { judgeKl } from './gate.js';
import { evolve, initialRelease, type Release } from './release.js';

const users = Array.from({ length: 10_000 }, (_, index) => String(index));

function evaluated(checkpoint: string, kl = 0): Release {
  const candidate = { policy: 'tab', checkpoint, parent: 'base', kl } as CheckpointPublished;
  const cycle = { phase: 'evaluated', candidate, evaluation: judgeKl(candidate, 1) } as const;
  return { ...initialRelease('tab'), cycle };
}

const start = (checkpoint: string, share: number) =>
  ({ type: 'canary_started', policy: 'tab', checkpoint, share }) as CanaryStarted;
const split = (release: Release) => splitOf(release, (checkpoint) => `served-${checkpoint}`);
const canary = (checkpoint: string, share: number) =>
  split(evolve(evaluated(checkpoint), start(checkpoint, share)));
const usersOf = (given: Split, arm = 'canary') =>
  new Set(users.filter((user) => assign(given, user).arm === arm));
const shared = (a: Set<string>, b: Set<string>) => [...a].filter((user) => b.has(user)).length;

/** Within four standard deviations of a binomial count. */
function expectShare(count: number, share: number): void {
  const deviation = Math.sqrt(users.length * share * (1 - share));
  expect(Math.abs(count - users.length * share)).toBeLessThanOrEqual(4 * deviation);
}

describe('the assignment', () => {
  it("draws the manual's test vectors, which come from Python's hashlib", () => {
    const manual = readFileSync(packagePath('docs/sdk.md'), 'utf8');
    const rows = [...manual.matchAll(/^\| `(tab\/.*?)` +\| `(.*?)` +\| `(\w{8})` +\|/gm)];
    expect(rows).toHaveLength(4);
    for (const [, salt, user, bytes] of rows) {
      expect(draw(salt!, user!)).toBe(parseInt(bytes!, 16) / 2 ** 32);
    }
  });

  it('names the checkpoint, its served model and its arm', () => {
    const rollout = { policy: 'tab', rollout_id: 'tab-0001' };
    expect(['42', 'user-1'].map((user) => assign(canary('tab-0001', 0.6), user))).toEqual([
      { ...rollout, checkpoint: 'tab-0001', model: 'served-tab-0001', arm: 'canary' },
      { ...rollout, checkpoint: 'base', model: 'served-base', arm: 'live' },
    ]);
  });

  it('gives a canary its share, and only adds users as that rises', () => {
    let earlier = new Set<string>();
    for (const share of [0, 0.05, 0.5, 1]) {
      const taken = usersOf(canary('tab-0001', share));
      expectShare(taken.size, share);
      expect(shared(earlier, taken)).toBe(earlier.size);
      earlier = taken;
    }
  });

  it('draws the users of each candidate afresh', () => {
    const [first, second] = ['tab-0001', 'tab-0002'].map((name) => usersOf(canary(name, 0.3)));
    expectShare(shared(first!, second!), 0.09);
  });

  it('keeps the users of an earlier arm out of the later ones', () => {
    const { policy, arms } = canary('tab-0001', 0.5);
    const holdback = { ...arms[1]!, arm: 'holdback', salt: 'tab/holdback', share: 0.1 } as const;
    expectShare(usersOf({ policy, arms: [holdback, ...arms] }, 'holdback').size, 0.1);
    expectShare(usersOf({ policy, arms: [holdback, ...arms] }).size, 0.45);
  });

  it('has no canary of a candidate that failed, is unknown or was rejected', () => {
    const started = evolve(evaluated('tab-0001'), start('tab-0001', 1));
    const rejection = { policy: 'tab', checkpoint: 'tab-0001', reason: 'harm' };
    for (const release of [
      evolve(evaluated('tab-0001', 2), start('tab-0001', 1)),
      evolve(evaluated('tab-0001'), start('tab-0002', 1)),
      evolve(started, { type: 'checkpoint_rejected', ...rejection }),
    ]) {
      expect(split(release).arms).toMatchObject([{ checkpoint: 'base', rollout_id: null }]);
    }
  });
});
