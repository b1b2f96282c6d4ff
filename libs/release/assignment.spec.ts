import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { ReleaseStory } from '../../test/release-events.js';
import { packagePath } from '../package/paths.js';
import { assign, draw, splitOf, type Split } from './assignment.js';

const users = Array.from({ length: 10_000 }, (_, index) => String(index));

const split = ({ state }: ReleaseStory) => splitOf(state, (checkpoint) => `served-${checkpoint}`);
const story = (share: number, more: object = {}) =>
  new ReleaseStory({ canary: { ramp: [share], holdback: 0, ...more } });
const usersOf = (given: Split, arm = 'canary') =>
  new Set(users.filter((user_id) => assign(given, { user_id }).arm === arm));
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
    const rollout = { policy: 'tab', rollout_id: 'tab-0001/1' };
    const given = split(story(0.6).canary());
    expect(['42', 'user-1'].map((user_id) => assign(given, { user_id }))).toMatchObject([
      { ...rollout, checkpoint: 'tab-0001', model: 'served-tab-0001', arm: 'canary' },
      { ...rollout, checkpoint: 'base', model: 'served-base', arm: 'live' },
    ]);
  });

  it('gives a canary its share, and only adds users as that rises', () => {
    let earlier = new Set<string>();
    for (const share of [0.001, 0.05, 0.5, 0.99]) {
      const taken = usersOf(split(story(share).canary()));
      expectShare(taken.size, share);
      expect(shared(earlier, taken)).toBe(earlier.size);
      earlier = taken;
    }
  });

  it('draws the users of each candidate afresh, and holds the same ones back for good', () => {
    const tab = story(0.3, { holdback: 0.1 });
    const first = split(tab.canary());
    tab.judge('canary').control();
    const [between, second] = [split(tab), split(tab.canary())];
    expectShare(usersOf(first).size, 0.27);
    expectShare(shared(usersOf(first), usersOf(second)), 0.081);
    expectShare(usersOf(first, 'holdback').size, 0.1);
    for (const later of [between, second]) {
      expect(usersOf(later, 'holdback')).toEqual(usersOf(first, 'holdback'));
    }
  });

  it('goes by the conversation where it is told to, or has no user', () => {
    const [byUser, byConversation] = ['user', 'conversation'].map((unit) =>
      split(story(0.6, { unit }).canary()),
    ) as [Split, Split];
    const caller = { user_id: 'user-1', conversation_id: '42' };
    expect([
      assign(byUser, caller),
      assign(byUser, { conversation_id: '42' }),
      assign(byConversation, caller),
      assign(byConversation, { user_id: '42' }),
    ]).toMatchObject([
      ...[{ arm: 'live' }, { arm: 'canary' }, { arm: 'canary' }],
      { checkpoint: 'base', arm: null, rollout_id: null },
    ]);
  });

  it('has no canary of a candidate that failed, is unknown or was rejected', () => {
    const started = story(0.5).canary().events.at(-1)!;
    for (const tab of [
      story(0.5).seal().publish().judge('probe').judge('gate', 'fail').add(started),
      story(0.5).release().clear().add(started),
      story(0.5).canary().command({ type: 'reject', reason: 'harm' }),
    ]) {
      expect(split(tab).arms).toMatchObject([{ arm: 'live', rollout_id: null }]);
    }
  });
});
