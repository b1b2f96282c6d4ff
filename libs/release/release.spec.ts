import { describe, expect, it } from '@jest/globals';
import type { CheckpointPublished } from '../records/types.js';
import { decide, nextStep, type ReleaseCommand } from './decide.js';
import { judgeKl } from './gate.js';
import { evolve, initialRelease, liveOf, type ReleaseEvent } from './release.js';

const given = (...events: ReleaseEvent[]) => events.reduce(evolve, initialRelease('tab'));

const seal = (arrived_from: number, arrived_until: number): ReleaseCommand => ({
  type: 'seal',
  batch: {
    ...{ trainer: 'builtin', arrived_from, arrived_until, episodes: 2, mean_reward: 0 },
    ...{ reward_version: 'v', uri: 'u', content_hash: 'h' },
    ...{ base_revision: null, tokenizer_hash: null, settings: {}, deadline: 60_000 },
  },
});

const published = (fields: Partial<CheckpointPublished> = {}) =>
  ({
    type: 'checkpoint_published',
    ...{ policy: 'tab', checkpoint: 'tab-0001', parent: 'base', batch_id: 'tab-batch-0001' },
    kl: 0.1,
    ...fields,
  }) as CheckpointPublished;

const sealed = decide(given(), seal(0, 10));
const passed = [...sealed, published(), judgeKl(published(), 0.1)];
const promoted = [...passed, ...decide(given(...passed), { type: 'promote' })];

describe('a release', () => {
  it('promotes a candidate within the KL bound, once the server has it', () => {
    expect(nextStep(given(...passed), 'release', 0)).toEqual({
      type: 'load',
      candidate: published(),
    });
    expect(liveOf(given(...passed))).toBe('base');
    expect(liveOf(given(...promoted))).toBe('tab-0001');
  });

  it('then takes a batch from the live checkpoint and its parent', () => {
    expect(decide(given(...promoted), seal(10, 20))).toMatchObject([
      { batch_id: 'tab-batch-0002', parent: 'tab-0001', checkpoints: ['tab-0001', 'base'] },
    ]);
  });

  it.each([
    [0.11, 'KL from base is 0.1100, past the bound of 0.1'],
    [NaN, 'no KL was reported'],
    [null, 'no KL was reported'],
  ])('rejects a candidate with a KL of %p, and never trains on it', (kl, reason) => {
    const state = given(...sealed, published({ kl }), judgeKl(published({ kl }), 0.1));
    expect(nextStep(state, 'release', 0)).toEqual({ type: 'reject', reason });
    expect(decide(state, { type: 'promote' })).toEqual([]);
    const rejected = decide(state, { type: 'reject', reason }).reduce(evolve, state);
    expect(decide(rejected, seal(10, 20))).toMatchObject([
      { parent: 'base', checkpoints: ['base'] },
    ]);
  });

  it('has one batch at a time', () => {
    expect(decide(given(...sealed), seal(10, 20))).toEqual([]);
    expect(nextStep(given(...sealed), 'release', 0)).toEqual({ type: 'wait' });
  });

  it('goes on after a batch that could not be trained', () => {
    const failure = { policy: 'tab', batch_id: 'tab-batch-0001', reason: 'r' };
    const state = given(...sealed, { type: 'training_failed', ...failure });
    expect(state).toMatchObject({ batches: 1, sealedUntil: 10, cycle: { phase: 'collecting' } });
  });

  it('times a batch out at its deadline, and takes no answer after that', () => {
    const state = given(...sealed);
    expect(nextStep(state, 'train', 59_999)).toEqual({ type: 'wait' });
    expect(decide(state, { type: 'time_out', now: 59_999 })).toEqual([]);
    expect(nextStep(state, 'train', 60_000)).toEqual({ type: 'time_out', now: 60_000 });
    const failed = decide(state, { type: 'time_out', now: 60_000 });
    expect(given(...sealed, ...failed, published())).toMatchObject({
      cycle: { phase: 'collecting' },
      failure: { reason: expect.stringContaining('answered by 1970-01-01T00:01:00.000Z') },
    });
    expect(decide(given(...passed), { type: 'time_out', now: 60_000 })).toEqual([]);
  });

  it('seals and promotes nothing from a halt until an operator resumes', () => {
    const why = { policy: 'tab', checkpoint: null, reason: 'r' };
    const halt: ReleaseEvent = { type: 'training_halted', ...why };
    const resume: ReleaseEvent = { type: 'operator_requested', action: 'resume', ...why };
    expect(nextStep(given(halt), 'release', 0)).toEqual({ type: 'wait' });
    expect(decide(given(halt), seal(0, 10))).toEqual([]);
    expect(decide(given(...passed, halt), { type: 'promote' })).toEqual([]);
    expect(given(...passed, halt, resume)).toEqual(given(...passed));
  });

  it('is not moved by a repeated event, a second answer or a stale parent', () => {
    expect(given(...promoted.flatMap((event) => [event, event]), ...promoted)).toEqual(
      given(...promoted),
    );
    expect(given(...passed, published({ checkpoint: 'other' }))).toEqual(given(...passed));
    expect(given(...sealed, published({ parent: 'other' }))).toEqual(given(...sealed));
  });

  it('does nothing in observe mode, and promotes nothing in train mode', () => {
    expect(nextStep(given(), 'observe', 0)).toEqual({ type: 'wait' });
    expect(nextStep(given(...passed), 'train', 0)).toEqual({ type: 'collect' });
    expect(decide(given(...passed), seal(10, 20))).toMatchObject([
      { type: 'checkpoint_rejected', checkpoint: 'tab-0001' },
      { type: 'batch_sealed', parent: 'base' },
    ]);
  });
});
