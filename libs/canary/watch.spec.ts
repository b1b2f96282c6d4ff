import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { addUnit } from '../../load-tests/canary/arms.js';
import { completion, inference, signal } from '../../test/events.js';
import { eventually } from '../../test/eventually.js';
import { ReleaseStory } from '../../test/release-events.js';
import { migratedFolder } from '../../test/scratch.js';
import { EPOCH, SteppedPipeline } from '../../test/stepped-pipeline.js';
import { canaryOf } from '../release/release.js';
import { clusteredMean, noUnits } from '../stats/clustered.js';
import { EmbeddedWarehouse } from '../warehouse/embedded.js';
import { concurrentArms, gatherEvidence } from './evidence.js';
import { METRIC_NAMES } from './metrics.js';
import { report } from './report.js';
import { Watch } from './watch.js';

const SECOND = 1000;
const running = new AbortController().signal;

let warehouse: EmbeddedWarehouse;
let pipeline: SteppedPipeline;
let story: ReleaseStory;
let tests = 0;

beforeAll(() => void (warehouse = new EmbeddedWarehouse(migratedFolder())));
afterAll(() => warehouse.close());
beforeEach(() => void tests++);
afterEach(() => pipeline.log.close());

/** Each test has a policy of its own, so that they can share a warehouse. */
async function open(reward: string, canary: object = {}) {
  const policy = `p${tests}`;
  const settings = { reward, window: '30s', canary: { ramp: [0.5], holdback: 0, ...canary } };
  pipeline = await SteppedPipeline.open({ policies: { [policy]: settings as object } });
  story = new ReleaseStory(settings, policy);
  story.now = EPOCH;
  story.canary();
  return new Watch(story.settings, pipeline.log, warehouse);
}

function served(arm: string, user: string | number, fields: object = {}) {
  const canary = canaryOf(story.state);
  const checkpoint =
    arm === 'holdback'
      ? 'base'
      : ((arm === 'canary' ? canary! : story.state.lineage.at(-1))?.checkpoint ?? 'base');
  const assigned = { checkpoint, arm, rollout_id: canary?.rollout_id };
  return { policy: story.policy, user_id: `${arm}-${user}`, ...assigned, ...fields };
}

const id = (...parts: (string | number)[]) => [tests, ...parts].join('-');
const each = <T>(count: number, make: (index: number) => T[]) =>
  Array.from({ length: count }, (_, index) => make(index)).flat();
const suggestions = (arm: string, users: number, outcome: string, tag = '') =>
  each(users, (user) => completion(id(arm, user, tag), outcome, served(arm, user)));

async function settle(time: number) {
  await pipeline.runUntil(time);
  await pipeline.copy(warehouse);
}

const evidence = async () =>
  gatherEvidence(await warehouse.client(), concurrentArms(story.state, EPOCH + pipeline.time));

describe('the evidence', () => {
  it('leaves out an episode that began before the stage, whatever its later calls say', async () => {
    await open('tab');
    const call = (sequence: number, fields: object) =>
      inference(id('span'), { id: `${sequence}`, episode_id: 'e', sequence, ...fields });
    await pipeline.send(
      0,
      call(1, served('live', 1, { rollout_id: undefined })),
      call(2, served('canary', 1)),
      signal('close', id('span'), { episode_id: 'e' }),
    );
    await settle(SECOND);
    expect(await evidence()).toMatchObject({ live: { episodes: 0 }, canary: { episodes: 0 } });
  });

  it.each(['user', 'conversation'])('is clustered by %s', async (unit) => {
    await open('tab', { unit });
    const outcomes = [[...'aaaaaaaaarrr'], [...'ar'], [...'r']];
    const events = outcomes.flatMap((own, user) =>
      own.flatMap((letter, at) =>
        completion(id(user, at), letter === 'a' ? 'accepted' : 'rejected', served('canary', user)),
      ),
    );
    await pipeline.send(0, ...events);
    await settle(SECOND);

    const expected = noUnits();
    const byUser = [
      [12, 0.5],
      [2, 0.25],
      [1, -0.25],
    ];
    const byConversation = outcomes.flat().map((letter) => [1, letter === 'a' ? 0.75 : -0.25]);
    for (const [count, mean] of unit === 'user' ? byUser : byConversation) {
      addUnit(expected, count!, mean!);
    }
    const { canary, live } = await evidence();
    expect(canary).toMatchObject({ episodes: 15, units: expected.units });
    expect([canary.sums.reward, live.units]).toEqual([expected, 0]);
  });

  it('holds only live episodes of this stage, served as assigned, outside excluded periods', async () => {
    await open('tab');
    const one = (name: string, fields = {}) =>
      completion(id(name), 'accepted', served('canary', name, fields));
    await pipeline.send(
      0,
      ...one('counted'),
      ...one('imported', { source: 'import' }),
      ...one('synthetic', { source: 'synthetic' }),
      ...one('earlier', { rollout_id: `${story.policy}-0001/0` }),
      ...one('misrouted', { checkpoint: 'base' }),
      ...one('unassigned', { arm: null }),
    );
    await pipeline.send(SECOND, ...one('excluded'));
    await pipeline.send(2 * SECOND, ...one('after'));
    await settle(3 * SECOND);
    const span = { arrived_from: EPOCH + SECOND, arrived_until: EPOCH + 2 * SECOND };
    story.add({ type: 'period_excluded', policy: story.policy, reason: 'r', ...span });
    expect(await evidence()).toMatchObject({ canary: { episodes: 2 }, live: { episodes: 0 } });
  });

  it('reads each metric off the episodes', async () => {
    await open('agent');
    const turn = (name: string, fields: object, ...signals: [string, object][]) => [
      inference(id(name), served('canary', name, fields)),
      ...signals.map(([type, own]) => signal(type, id(name), own)),
      signal('close', id(name)),
    ];
    await pipeline.send(
      0,
      ...turn(
        'edits',
        { completion_text: 'Done. Anything else?', latency_ms: 100 },
        ['edit', { path: 'a' }],
        ['edit_check', { edit_id: `${id('edits')}-edit`, survival: 0.5 }],
        ['follow_up', { dissatisfied: 0.4 }],
      ),
      ...turn('asks', { completion_text: 'Which file?\n- a\n- b', latency_ms: 10_000 }),
      ...turn('explains', { completion_text: 'Why? Because.\n\nUse a?.b ?? (x ? y : z)' }),
      ...turn('silent', { completion_text: ' ', untrainable: 'upstream_error' }),
      ...turn('breaks', { completion_text: '' }, ['tool_call', { name: 't', status: 'invalid' }]),
    );
    await settle(SECOND);
    const { sums } = (await evidence()).canary;
    const rewards = [0.5 - 0.2, -0.1, -0.1, -2];
    const expected = {
      ...{ reward: (0.3 - 0.3 - 2) / 5, trained_reward: rewards.reduce((a, b) => a + b) / 4 },
      ...{ edit_persistence: 0.5, dissatisfied: 0.4, latency: Math.log(1000), length: Math.log(2) },
      ...{ invalid_calls: 0.2, edit_rate: 0.2, question_only: 0.2, silence: 0.2, excluded: 0.2 },
      failed_calls: 0.2,
    };
    for (const name of METRIC_NAMES) {
      expect([name, clusteredMean(sums[name]).mean]).toEqual([
        name,
        expect.closeTo(expected[name], 6),
      ]);
    }
  });
});

describe('the watch', () => {
  it('gives quick feedback no edge: it waits until the slow episodes have closed', async () => {
    const watch = await open('tab');
    // The candidate's acceptances come at once. Its rejections outnumber them, and are slow.
    const slow = each(600, (at) => [inference(id('slow', at), served('canary', at % 60))]);
    await pipeline.send(0, ...slow);
    await pipeline.send(
      1,
      ...suggestions('canary', 60, 'accepted'),
      ...suggestions('live', 60, 'not_shown'),
    );
    await settle(10 * SECOND);
    expect(await watch.look(story.state, running)).toBeNull();

    const outcome = 'rejected';
    await pipeline.send(
      20 * SECOND,
      ...each(600, (at) => [signal('suggestion', id('slow', at), { outcome })]),
    );
    await settle(31 * SECOND);
    await eventually(async () =>
      expect(await watch.look(story.state, running)).toMatchObject({
        ...{ check: 'canary', verdict: 'fail', measurements: { units: 60, episodes: 660 } },
        reason: expect.stringContaining('harm: reward is -0.159'),
      }),
    );
  });

  it('passes a stage once, and goes on watching it', async () => {
    const watch = await open('tab');
    await pipeline.send(
      0,
      ...suggestions('canary', 40, 'accepted'),
      ...suggestions('live', 40, 'rejected'),
    );
    await settle(SECOND);
    const verdict = await watch.look(story.state, running);
    expect(verdict).toMatchObject({
      verdict: 'pass',
      rollout_id: canaryOf(story.state)!.rollout_id,
    });
    expect(await watch.look(story.add(verdict!).state, running)).toBeNull();

    await pipeline.send(
      2 * SECOND,
      ...each(9, (round) => suggestions('canary', 40, 'not_shown', `${round}`)),
    );
    await settle(3 * SECOND);
    await eventually(async () =>
      expect(await watch.look(story.state, running)).toMatchObject({
        ...{ check: 'monitors', verdict: 'fail' },
        examples: Array(5).fill({
          conversation_id: expect.stringMatching(/canary-\d+-\d$/),
          episode_id: expect.any(String),
        }),
      }),
    );
  });

  it('ends a canary that nobody reported on', async () => {
    const watch = await open('tab', { time_limit: '10s' });
    await settle(10 * SECOND);
    expect(await watch.look(story.state, running)).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringMatching(/^inconclusive at its time limit: .* of 0 users, and needs 30/),
    });
  });

  it('says that the holdback is of the wrong size, and reports on no time before it began', async () => {
    const watch = await open('tab', { holdback: 0.5 });
    story.judge('canary').control();
    await pipeline.send(0, ...suggestions('live', 80, 'rejected'));
    await settle(SECOND);
    const parts = { log: pipeline.log, warehouse };
    const request = { since: 0, interval: 'sequential' } as const;
    const { holdback } = await report(story.state, story.settings, parts, request);
    const mismatch = expect.stringContaining('the holdback has 0 of 80 units');
    expect(holdback).toMatchObject({ since: EPOCH, mismatch });
    expect([await watch.look(story.state, running), watch.mismatch]).toEqual([null, mismatch]);
  });

  it('reports the gain over the holdback, and keeps watching the live checkpoint', async () => {
    const watch = await open('tab', { holdback: 0.5 });
    story.judge('canary').control();
    await pipeline.send(
      0,
      ...suggestions('live', 40, 'rejected'),
      ...suggestions('holdback', 40, 'accepted'),
    );
    await settle(SECOND);
    const parts = { log: pipeline.log, warehouse };
    const { canary, holdback } = await report(story.state, story.settings, parts, {
      interval: 'fixed',
    });
    const reach = 1.959964 * Math.hypot(1 / 40, 1 / 40);
    expect([canary, holdback!.comparisons[0]]).toMatchObject([
      null,
      {
        metric: 'reward',
        change: -1,
        relative_change: -1 / 0.75,
        high: expect.closeTo(-1 + reach),
      },
    ]);
    expect(await watch.look(story.state, running)).toMatchObject({
      ...{ checkpoint: `${story.policy}-0001`, check: 'holdback', verdict: 'fail' },
    });
  });
});
