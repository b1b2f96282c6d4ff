import { afterEach, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { completion, inference, signal } from '../../test/events.js';
import { openHistory, type History } from '../../test/history.js';
import { EPOCH } from '../../test/stepped-pipeline.js';
import type { EventInput } from '../events/input.js';
import type { Reward } from '../records/types.js';
import type { RewardSettings } from '../rewards/settings.js';
import { rescore } from './rescore.js';
import { appendRevisions } from './revisions.js';

const [HOUR, YEAR] = [3_600_000, 365 * 86_400_000];

let history: History;
afterEach(() => history.close());

interface Options {
  reward?: unknown;
  apply?: boolean;
  sealedUntil?: number;
  span?: object;
  page?: number;
  limit?: number;
}

async function run(policy: string, options: Options = {}) {
  const { reward, apply, sealedUntil = 0, span, page, limit = 10 } = options;
  const { pipeline, warehouse } = history;
  const definition = history.define(policy, reward);
  const result = await rescore(history.recall(policy, span, page), {
    ...{ definition, limit, sealedUntil: () => sealedUntil },
    ...(apply && { apply: (all: Reward[]) => appendRevisions(pipeline.log, definition, all) }),
  });
  await pipeline.copy(warehouse);
  return result;
}

describe('under the unchanged definition', () => {
  const everything: RewardSettings = {
    preset: 'agent',
    terms: { latency: { weight: -0.01, missing: 1 }, length: { weight: -0.3, missing: 0.1 } },
    feedback: {
      tests: { weight: 0.7, missing: 0.1, combine: 'mean' },
      up: { weight: 1, missing: 0 },
    },
  };
  const share = fc.double({ min: 0, max: 1, noNaN: true });
  const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { freq: 3 });
  const anId = fc.nat(60).map((id) => `id-${id}`);
  const bodies = fc.oneof(
    {
      weight: 3,
      arbitrary: fc.record({
        type: fc.constant('inference'),
        checkpoint: fc.constantFrom('base', 'base', 'next'),
        latency_ms: maybe(share.map((value) => 1e4 * value)),
        sequence: maybe(fc.nat(2)),
        user_id: maybe(fc.constantFrom('u', "o'\\\n☕")),
        attributes: fc.constantFrom({}, { a: 'b' }, { a: 'c', 1: '' }),
      }),
    },
    fc.record({
      type: fc.constant('tool_call'),
      name: fc.constant('Edit'),
      status: fc.constantFrom('ok', 'invalid', 'declined'),
      inference_id: maybe(anId),
    }),
    fc.record({ type: fc.constant('edit'), path: fc.constant('f'), inference_id: maybe(anId) }),
    fc.record({
      type: fc.constant('edit_check'),
      edit_id: anId,
      survival: share,
      weight: maybe(fc.nat(200)),
    }),
    fc.record({ type: fc.constant('follow_up'), dissatisfied: share, private: fc.boolean() }),
    fc.record({
      type: fc.constant('feedback'),
      name: fc.constantFrom('tests', 'up'),
      value: share,
      inference_id: maybe(anId),
    }),
  );
  // Few names, so that events repeat, come early or late, and refer to each other.
  const envelopes = fc.record({
    id: anId,
    conversation_id: fc.nat(29).map((id) => (id % 2 ? `c${id}` : `ç'\\${id}`)),
    episode_id: maybe(fc.nat(4).map((id) => `e${id}`)),
    at: maybe(fc.constantFrom('1999-01-01T00:00:00Z', '2030-01-01T00:20:00.123Z')),
  });

  it('reproduces every reward that had no late signal, and no other need change', async () => {
    history = await openHistory({
      log: { partitions: 2 },
      policies: { default: { reward: everything } },
    });
    const events = fc
      .sample(fc.tuple(envelopes, bodies), { seed: 1, numRuns: 1500, unbiased: true })
      .map(
        ([envelope, body]) =>
          (body.type === 'inference'
            ? inference('e', { ...envelope, ...body })
            : { ...envelope, ...body }) as EventInput,
      );
    for (let step = 0; step < 15; step++) {
      await history.pipeline.send(step * 200_000, ...events.slice(100 * step, 100 * step + 100));
    }
    await history.storeUntil(24 * HOUR);

    const rewards = await history.pipeline.records('rewards');
    const placements = await history.pipeline.placements();
    const keyOf = (record: { conversation_id: string; episode_id: string | null }) =>
      `${record.conversation_id} ${record.episode_id}`;
    const late = new Set(placements.filter(({ outcome }) => outcome === 'late').map(keyOf));
    expect(new Set(placements.map(({ outcome }) => outcome)).size).toBe(3);
    expect(rewards.length - late.size).toBeGreaterThan(100);

    const revised: Reward[] = [];
    const result = await rescore(history.recall('default', {}, 37), {
      ...{ definition: history.define('default'), limit: 0, sealedUntil: () => 0 },
      apply: (page) => Promise.resolve(void revised.push(...page)),
    });
    expect(result).toMatchObject({
      ...{ episodes: rewards.length, with_late_events: late.size, incomplete: 0 },
      changed_without_late_events: 0,
    });
    expect(result.changed).toBeGreaterThan(0);
    expect(revised.map(keyOf).filter((key) => !late.has(key))).toEqual([]);
  });

  it('takes in a late signal, after the log has forgotten the episode', async () => {
    history = await openHistory();
    const { pipeline } = history;
    await pipeline.send(
      0,
      inference('e', { policy: 'tab' }),
      ...completion('other', 'rejected'),
      inference('turn'),
      signal('edit', 'turn', { path: 'f', episode_id: null }),
    );
    await history.storeUntil(HOUR);
    await pipeline.send(YEAR, signal('suggestion', 'e', { outcome: 'accepted' }));
    const check = { episode_id: null, edit_id: 'turn-edit', survival: 1 };
    await pipeline.send(YEAR, signal('edit_check', 'turn', check));
    await history.storeUntil(YEAR + 1);
    await history.storeUntil(YEAR + HOUR);
    await pipeline.log.expire(HOUR / 2);
    expect(await pipeline.records('usage')).toEqual([]);

    expect((await run('default')).changes).toMatchObject([{ terms: { edit_persistence: 1 } }]);
    expect(await run('tab')).toMatchObject({
      ...{ episodes: 2, changed: 1, revisions: 1, applied: false },
      changes: [
        { episode_id: 'e', before: 0, after: 0.75, late_events: 1, terms: { accepted: 0.75 } },
      ],
    });
  });
});

describe('under another definition', () => {
  const strict = { preset: 'tab', minimum: -9, terms: { rejected: { weight: -3 } } };
  const NEWEST = 'SELECT episode_id, revision, reward FROM episodes ORDER BY episode_id';

  async function open() {
    history = await openHistory();
    const bold = { checkpoint: 'bold' };
    await history.pipeline.send(
      0,
      ...completion('a', 'accepted', bold),
      ...completion('b', 'rejected', bold),
    );
    await history.pipeline.send(
      10,
      ...completion('c', 'not_shown'),
      ...completion('d', 'superseded'),
    );
    await history.storeUntil(HOUR);
  }

  it('shows which episodes and rankings change, and alters nothing', async () => {
    await open();
    const before = await history.query(NEWEST);
    expect(await run('tab', { reward: strict })).toMatchObject({
      ...{ episodes: 4, changed: 1, revisions: 4, applied: false },
      changes: [{ episode_id: 'b', before: -0.25, after: -3, terms: { rejected: -2.75 } }],
      checkpoints: [
        { checkpoint: 'base', episodes: 1, before: 0, after: 0, rank_before: 2, rank_after: 1 },
        {
          checkpoint: 'bold',
          episodes: 2,
          before: 0.25,
          after: -1.125,
          rank_before: 1,
          rank_after: 2,
        },
      ],
    });
    expect(await history.query(NEWEST)).toEqual(before);
    expect(await run('tab', { span: { since: EPOCH + 10 } })).toMatchObject({ episodes: 2 });
    expect(await run('tab', { span: { until: EPOCH + 1 } })).toMatchObject({ episodes: 2 });
    const lavish = { preset: 'tab', terms: { accepted: { weight: 1 }, rejected: { weight: 9 } } };
    expect(await run('tab', { reward: lavish, limit: 1 })).toMatchObject({
      changed: 2,
      changes: [{ episode_id: 'b' }],
    });
  });

  it('adds a revision when asked, once, and another to go back', async () => {
    await open();
    const { reward_version } = await run('tab', { reward: strict, apply: true, page: 1 });
    expect(await run('tab', { reward: strict, apply: true })).toMatchObject({ revisions: 0 });
    expect((await history.query(NEWEST))[1]).toEqual({ episode_id: 'b', revision: 1, reward: -3 });
    expect(
      await history.query(
        `SELECT minimum FROM reward_definitions WHERE reward_version = '${reward_version}'`,
      ),
    ).toEqual([{ minimum: -9 }]);

    await run('tab', { apply: true });
    expect(
      await history.query(
        "SELECT reward FROM episode_rewards WHERE episode_id = 'b' ORDER BY revision",
      ),
    ).toEqual([{ reward: -0.25 }, { reward: -3 }, { reward: -0.25 }]);
    expect(await history.query('SELECT sum(episodes) AS total FROM ledger')).toEqual([
      { total: 4 },
    ]);
    expect(await history.pipeline.records('rewards')).toHaveLength(4);
  });

  it('leaves a sealed cohort its members, and lets an unsealed one change', async () => {
    history = await openHistory({
      policies: { default: { reward: { preset: 'agent', on_invalid_call: 'exclude' } } },
    });
    for (const [time, name] of ['sealed', 'unsealed'].entries()) {
      const broken = signal('tool_call', name, { name: 'Edit', status: 'invalid' });
      await history.pipeline.send(time, inference(name), broken);
    }
    await history.storeUntil(HOUR);
    const options = { reward: 'agent', apply: true, sealedUntil: EPOCH + 1 };
    expect(await run('default', options)).toMatchObject({
      exclusions_changed: 1,
      changes: [{ episode_id: 'unsealed', excluded_after: null }, { episode_id: 'sealed' }],
    });
    expect(
      await history.query('SELECT reward, excluded_reason FROM episodes ORDER BY episode_id'),
    ).toEqual([
      { reward: -2, excluded_reason: 'invalid_tool_call' },
      { reward: -2, excluded_reason: null },
    ]);
  });

  it('leaves alone an episode whose events the warehouse has lost', async () => {
    await open();
    await history.client.command({
      query: "DELETE FROM raw_observations WHERE id = 'b-inference'",
    });
    expect(await run('tab', { reward: strict })).toMatchObject({
      episodes: 3,
      incomplete: 1,
      changed: 0,
    });
  });
});
