import { describe, expect, it } from '@jest/globals';
import { ReleaseStory } from '../../test/release-events.js';
import { policiesFor, type PolicyStatus } from '../operating/choice.js';
import type { OperatorRequested } from '../records/types.js';
import { settlementOf, subjectOf, whyRefuse } from './requests.js';

type Action = OperatorRequested['action'];

const requestOf = (
  { state }: ReleaseStory,
  action: Action,
  checkpoint?: string,
): OperatorRequested => ({
  ...{ type: 'operator_requested', policy: 'tab', action, at: 0, reason: 'r' },
  checkpoint: checkpoint ?? subjectOf(state, action),
});

const story = () => new ReleaseStory();

describe('a request', () => {
  it('to roll back means the canary if one serves, and else the live checkpoint', () => {
    expect(subjectOf(story().release().canary().state, 'rollback')).toBe('tab-0002');
    expect(subjectOf(story().release().seal().publish().state, 'rollback')).toBe('tab-0001');
  });

  it.each<[string, ReleaseStory, Action, string?]>([
    ['nothing to roll back', story(), 'rollback', undefined],
    ['to return to it, name tab-0001', story().release().release(), 'rollback', 'base'],
    ['neither the candidate', story().release(), 'rollback', 'tab-0002'],
    ['has no candidate', story().release(), 'promote', 'tab-0001'],
    ['has not passed the gate', story().seal().publish(), 'promote', undefined],
    ['the candidate of tab is tab-0002', story().release().canary(), 'promote', 'tab-0001'],
  ])('is refused with "%s"', (words, given, action, checkpoint) => {
    expect(whyRefuse(given.state, 'release', requestOf(given, action, checkpoint))).toContain(
      words,
    );
  });

  it('is settled by whatever befalls its checkpoint first', () => {
    const given = story().release().canary();
    const [promote, rollback] = [requestOf(given, 'promote'), requestOf(given, 'rollback')];
    const events = given.add(promote, rollback).request('rollback', 'tab-0001').control();
    const answer = { type: 'checkpoint_rolled_back', checkpoint: 'tab-0002' };
    expect(settlementOf(promote, events)).toMatchObject({ outcome: 'refused', answer });
    expect(settlementOf(rollback, events)).toMatchObject({ outcome: 'done', answer });
  });

  it('leaves no failure behind when it abandons a batch', () => {
    const given = story().release().seal().request('rollback', 'tab-0001');
    expect(given.control().map(({ type }) => type)).toContain('training_failed');
    expect(given.state.failure).toBeNull();
  });
});

describe('a command that names no policy', () => {
  const policy = (name: string, fields: object = {}) =>
    ({ name, live: 'base', candidate: null, holds: [], ...fields }) as PolicyStatus;
  const held = (name: string, kind: string) => policy(name, { holds: [{ kind }] });
  const [idle, a, b] = [
    policy('idle'),
    policy('a', { live: 'a-0002' }),
    policy('b', { live: 'b-0001' }),
  ];

  it('takes the only one that fits, or the one that owns the checkpoint', () => {
    expect(policiesFor('rollback', [idle, a])).toEqual(['a']);
    expect(policiesFor('rollback', [a, b], 'a-0001')).toEqual(['a']);
    expect(() => policiesFor('rollback', [a, b])).toThrow('a or b: give --policy');
    expect(() => policiesFor('promote', [a, b])).toThrow('no policy has a candidate');
  });

  it('pauses and unpauses all, but lifts no halt in passing', () => {
    expect(policiesFor('pause', [idle, a])).toEqual(['idle', 'a']);
    expect(policiesFor('resume', [idle, held('a', 'paused'), held('b', 'paused')])).toEqual([
      'a',
      'b',
    ]);
    expect(() => policiesFor('resume', [held('a', 'paused'), held('b', 'halted')])).toThrow(
      'give --policy',
    );
  });
});
