import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { completion, inference, signal } from '../../test/events.js';
import { migratedFolder, scratchFolder } from '../../test/scratch.js';
import { EPOCH, SteppedPipeline } from '../../test/stepped-pipeline.js';
import { Artifacts } from '../artifacts/artifacts.js';
import type { BatchSealed } from '../records/types.js';
import { decide } from '../release/decide.js';
import type { ReleaseEvent } from '../release/release.js';
import { Releases } from '../release/releases.js';
import type { RewardSettings } from '../rewards/settings.js';
import { countForBatch } from '../tasks/rollouts/quota.js';
import { EmbeddedWarehouse } from '../warehouse/embedded.js';
import { select } from '../warehouse/select.js';
import { Sealer } from './sealer.js';

const SECOND = 1000;

let pipeline: SteppedPipeline;
let warehouse: EmbeddedWarehouse;
let artifacts: Artifacts;
let releases: Releases;
let sealer: Sealer;

async function open(
  batch: { min_episodes: number; max_episodes?: number; min_tokens?: number; max_wait?: string },
  reward?: RewardSettings,
  gate?: { held_out: number },
  tasks?: { files: string[]; share: number },
) {
  const policies = { tab: { batch, reward, gate, tasks } };
  pipeline = await SteppedPipeline.open({ log: { partitions: 3 }, policies });
  warehouse = new EmbeddedWarehouse(migratedFolder());
  artifacts = new Artifacts(scratchFolder());
  releases = new Releases(pipeline.log);
  sealer = new Sealer(pipeline.config.policies.get('tab')!, pipeline.log, warehouse, artifacts);
}
afterEach(() => Promise.all([pipeline.log.close(), warehouse.close()]));

const append = (events: ReleaseEvent[]) =>
  releases.append(events, (messages) => pipeline.log.append(messages));

const trySeal = () => sealer.trySeal(releases.of('tab'), new AbortController().signal);

/** The rows of the batch that is sealed at this time, if one is. */
async function sealAt(time: number) {
  await pipeline.runUntil(time);
  await pipeline.copy(warehouse);
  const command = await trySeal();
  if (!command) return null;
  const events = decide(releases.of('tab'), command);
  await append(events);
  const path = await artifacts.get(events[0] as BatchSealed);
  return parquetReadObjects({ file: await asyncBufferFromFile(path) });
}

const episodesOf = (rows: Record<string, unknown>[] | null) =>
  rows && [...new Set(rows.map(({ episode_id }) => episode_id))];

async function statuses() {
  await pipeline.copy(warehouse);
  const rows = await select<{ id: string; status: string }>(
    await warehouse.client(),
    'SELECT episode_id AS id, coalesce(excluded_reason, status) AS status FROM episodes',
  );
  return Object.fromEntries(rows.map(({ id, status }) => [id, status]));
}

describe('a batch', () => {
  it('has a row for each inference that counted, ready to train on', async () => {
    await open({ min_episodes: 2 });
    const second = { id: 'second', prompt_tokens: [1], completion_tokens: [2], logprobs: [-3] };
    await pipeline.send(
      0,
      inference('a', { policy: 'tab', ...second }),
      ...completion('a', 'accepted', { sampling: { temperature: 0.5 } }),
      inference('a', { policy: 'tab', id: 'late' }),
      ...completion('b', 'rejected'),
      ...completion('b', 'rejected'),
    );
    const served = {
      tokens: [5, 6, 7, 8, 9],
      loss_mask: [0, 0, 0, 1, 1],
      logprobs: [0, 0, 0, -0.5, -1.25],
    };
    // The baseline is the mean over episodes, 0.25, however many calls each made.
    expect(await sealAt(1)).toMatchObject([
      {
        episode_id: 'a',
        checkpoint: 'base',
        ...served,
        temperature: 0.5,
        reward: 0.75,
        advantage: 0.5,
      },
      { episode_id: 'a', tokens: [1, 2], loss_mask: [0, 1], logprobs: [0, -3], advantage: 0.5 },
      { episode_id: 'b', ...served, temperature: 1, reward: -0.25, advantage: -0.5 },
    ]);
  });

  it('leaves out an episode of which a late event was private or held a secret', async () => {
    await open({ min_episodes: 2 });
    await pipeline.send(
      0,
      ...['a', 'b', 'c', 'd', 'e'].flatMap((id) => completion(id, 'accepted')),
    );
    const thumbs = { name: 'thumbs', value: 1 };
    await pipeline.send(
      1,
      signal('feedback', 'a', { ...thumbs, private: true, episode_id: null }),
      signal('feedback', 'b', { ...thumbs, attributes: { 'onpolicy.secret': 'github' } }),
      inference('c', { policy: 'tab', id: 'late', private: true }),
      signal('feedback', 'd', thumbs),
    );
    expect(episodesOf(await sealAt(2))).toEqual(['d', 'e']);
  });

  it('leaves the held-out episodes for the next, and waits for enough without them', async () => {
    await open({ min_episodes: 2 }, undefined, { held_out: 2 });
    for (const [time, id] of ['a', 'b', 'c'].entries()) {
      await pipeline.send(time, ...completion(id, 'accepted'));
    }
    expect(await sealAt(10)).toBeNull();
    await pipeline.send(11, ...completion('d', 'accepted'));
    expect(episodesOf(await sealAt(20))).toEqual(['a', 'b']);
    expect(await statuses()).toMatchObject({ c: 'ready', d: 'ready' });
    expect(releases.of('tab').sealedUntil).toBe(EPOCH + 2);
  });

  it("adds a step's own reward to its advantage", async () => {
    await open(
      { min_episodes: 2 },
      { preset: 'tab', feedback: { tests: { weight: 2, missing: 0 } } },
    );
    await pipeline.send(
      0,
      inference('a', { policy: 'tab', id: 'tested' }),
      signal('feedback', 'a', { name: 'tests', value: 1, inference_id: 'tested' }),
      ...completion('a', 'not_shown'),
      ...completion('b', 'not_shown'),
    );
    expect(await sealAt(1)).toMatchObject([
      { inference_id: 'a-inference', reward: 2, step_reward: 0, advantage: 1 },
      { inference_id: 'tested', reward: 2, step_reward: 2, advantage: 3 },
      { inference_id: 'b-inference', reward: 0, step_reward: 0, advantage: -1 },
    ]);
  });

  it("measures an episode against its group, if the batch holds another of the group's", async () => {
    await open({ min_episodes: 2 });
    await pipeline.send(
      0,
      inference('a', { policy: 'tab', id: 'first-call', group_id: 'three' }),
      ...completion('a', 'accepted', { group_id: 'three' }),
      ...completion('b', 'accepted', { group_id: 'three' }),
      ...completion('c', 'not_shown', { group_id: 'three' }),
      ...completion('d', 'rejected', { group_id: 'alone' }),
      ...completion('e', 'superseded', { group_id: 'alone' }),
      ...completion('f', 'not_shown'),
    );
    // The group's mean is 0.5, and the batch's 0.25.
    const rows = (await sealAt(1))!;
    expect(rows.map((row): unknown => [row.episode_id, row.advantage])).toEqual([
      ['a', 0.25],
      ['a', 0.25],
      ['b', 0.25],
      ['c', -0.5],
      ['d', -0.5],
      ['f', -0.25],
    ]);
  });

  it("waits for its share of attempts, which are no part of the users' baseline", async () => {
    await open({ min_episodes: 4 }, undefined, undefined, { files: ['tasks'], share: 0.5 });
    const outcomes = ['accepted', 'accepted', 'rejected', 'rejected'];
    await pipeline.send(0, ...outcomes.flatMap((outcome, at) => completion(`a${at}`, outcome)));
    expect(await sealAt(1)).toBeNull();
    const attempt = { source: 'synthetic', group_id: 'g' };
    await pipeline.send(2, ...['s', 't'].flatMap((id) => completion(id, 'accepted', attempt)));
    expect((await sealAt(3))!.map((row): unknown => row.advantage)).toEqual([
      0.5, 0.5, -0.5, -0.5, 0, 0,
    ]);

    // A full batch would drop an attempt that so many of the users' episodes have followed.
    await pipeline.send(4, ...completion('early', 'accepted', attempt));
    for (const time of [5, 6, 7]) await pipeline.send(time, ...completion(`b${time}`, 'accepted'));
    await pipeline.runUntil(8);
    await pipeline.copy(warehouse);
    const policy = pipeline.config.policies.get('tab')!;
    const countUpTo = async (max_episodes: number) =>
      countForBatch(await warehouse.client(), releases.of('tab'), {
        ...policy,
        batch: { ...policy.batch, max_episodes },
      });
    expect(await countUpTo(6)).toMatchObject({ synthetic: 1, others: 3 });
    expect(await countUpTo(4)).toMatchObject({ synthetic: 0, others: 2 });
  });

  it('waits for a slow episode of its cohort, so that quick feedback gains no edge', async () => {
    await open({ min_episodes: 2 });
    await pipeline.send(0, inference('slow', { policy: 'tab' }), inference('other-policy'));
    await pipeline.send(1, ...completion('a', 'accepted'), ...completion('b', 'accepted'));
    await pipeline.send(20 * SECOND, inference('next', { policy: 'tab' }));
    expect(await sealAt(25 * SECOND)).toBeNull();
    await pipeline.send(25 * SECOND, ...completion('after-next', 'accepted'));
    expect(episodesOf(await sealAt(30 * SECOND))).toEqual(['a', 'b', 'slow']);
  });

  it('is held up by an episode that never ends for no longer than the maximum age', async () => {
    await open({ min_episodes: 2 });
    const { max_age } = pipeline.config.policies.get('tab')!;
    for (let time = 0; time < max_age; time += 20 * SECOND) {
      await pipeline.send(time, inference('endless', { policy: 'tab', id: time }));
      await pipeline.send(time + 1, ...completion(`quick-${time}`, 'accepted'));
      expect(await sealAt(time + 20 * SECOND - 1)).toBeNull();
    }
    await pipeline.send(max_age, inference('endless', { policy: 'tab', id: 'and-on' }));
    expect(episodesOf(await sealAt(max_age))).toHaveLength(7);
  });

  it('waits until the warehouse holds the whole cohort', async () => {
    await open({ min_episodes: 2 });
    await pipeline.send(0, ...completion('a', 'accepted'), ...completion('b', 'accepted'));
    await pipeline.runUntil(0);
    await pipeline.copy(warehouse);
    await pipeline.send(1, ...completion('c', 'rejected'));
    await pipeline.runUntil(2);
    const sealing = trySeal();
    await pipeline.copy(warehouse);
    expect(await sealing).toMatchObject({ batch: { episodes: 3, arrived_until: EPOCH + 2 } });
  });

  it('accounts for every episode that it leaves out', async () => {
    await open({ min_episodes: 2, max_episodes: 2 });
    await pipeline.send(1, ...completion('old', 'accepted'));
    await pipeline.send(2, ...completion('foreign', 'accepted', { checkpoint: 'elsewhere' }));
    await pipeline.send(3, ...completion('typed-on', 'superseded'));
    await pipeline.send(4, ...completion('a', 'accepted'));
    await pipeline.send(5, ...completion('b', 'rejected'));
    expect(episodesOf(await sealAt(6))).toEqual(['a', 'b']);
    await pipeline.send(6, inference('next', { policy: 'tab' }), signal('close', 'next'));
    await pipeline.runUntil(7);
    const left = {
      old: 'surplus',
      foreign: 'other_checkpoint',
      'typed-on': 'superseded',
      next: 'ready',
    };
    expect(await statuses()).toEqual({ ...left, a: 'ready', b: 'ready' });

    const failure = { policy: 'tab', batch_id: 'tab-batch-0001', reason: 'r' };
    await append([{ type: 'training_failed', ...failure }]);
    expect(await statuses()).toEqual({ ...left, a: 'training_failed', b: 'training_failed' });
    await pipeline.send(8, ...completion('c', 'accepted'));
    expect(episodesOf(await sealAt(9))).toEqual(['c', 'next']);
  });
});

describe('a trigger', () => {
  const reason = () => releases.batches.batch('tab', 'tab-batch-0001')?.sealed.reason;

  it("counts the model's tokens, in whole cohorts", async () => {
    await open({ min_episodes: 100, min_tokens: 6 });
    await pipeline.send(0, ...completion('a', 'accepted'), ...completion('b', 'accepted'));
    expect(await sealAt(1)).toBeNull();
    await pipeline.send(2, inference('slow', { policy: 'tab' }));
    await pipeline.send(3, ...completion('c', 'accepted'));
    expect(await sealAt(4)).toBeNull();
    expect(episodesOf(await sealAt(31 * SECOND))).toEqual(['a', 'b', 'c', 'slow']);
    expect(reason()).toBe('6 tokens are ready');
  });

  it('counts time from the first episode, and asks the warehouse nothing meanwhile', async () => {
    await open({ min_episodes: 100, max_wait: '1m' });
    await pipeline.send(0, inference('other-policy'));
    expect(await sealAt(1)).toBeNull();
    const asked = jest.spyOn(warehouse, 'client');
    const isAskedAt = async (time: number) => {
      await pipeline.runUntil(time);
      asked.mockClear();
      expect(await trySeal()).toBeNull();
      return asked.mock.calls.length > 0;
    };
    await pipeline.send(2, signal('close', 'other-policy'));
    expect(await isAskedAt(100 * SECOND)).toBe(false);

    await pipeline.send(100 * SECOND, ...completion('a', 'accepted'));
    expect(await isAskedAt(101 * SECOND)).toBe(false);
    await pipeline.send(110 * SECOND, ...completion('b', 'rejected'));
    expect(await sealAt(111 * SECOND)).toBeNull();
    expect(await isAskedAt(160 * SECOND - 1)).toBe(false);
    expect(episodesOf(await sealAt(160 * SECOND))).toEqual(['a', 'b']);
    expect(reason()).toBe('its first episode has waited 1m');
  });
});
