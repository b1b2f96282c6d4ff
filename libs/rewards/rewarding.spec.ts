import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { completion, inference, signal } from '../../test/events.js';
import { EPOCH, SteppedPipeline } from '../../test/stepped-pipeline.js';
import { loadConfig } from '../config/load.js';
import type { EventInput } from '../events/input.js';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

let pipeline: SteppedPipeline;
beforeEach(async () => {
  pipeline = await SteppedPipeline.open();
});
afterEach(() => pipeline.log.close());

async function rewardsAt(time: number) {
  await pipeline.runUntil(time);
  return pipeline.records('rewards');
}

async function rewardOf(...events: EventInput[]) {
  await pipeline.send(0, ...events);
  const rewards = await rewardsAt(HOUR);
  expect(rewards).toHaveLength(1);
  return rewards[0]!;
}

const placements = async () =>
  (await pipeline.placements()).map(({ id, episode_id, outcome }) => [id, episode_id, outcome]);

const tab = (episode: string, fields = {}) => inference(episode, { policy: 'tab', ...fields });
const accepted = (episode: string) => signal('suggestion', episode, { outcome: 'accepted' });

describe('the tab preset', () => {
  it.each([
    ['accepted', 0.75, null],
    ['rejected', -0.25, null],
    ['not_shown', 0, null],
    ['superseded', 0, 'superseded'],
  ])('pays %s with %d', async (outcome, reward, excluded_reason) => {
    expect(await rewardOf(...completion('e', outcome))).toMatchObject({ reward, excluded_reason });
  });
});

describe('the agent preset', () => {
  it('adds up its terms, from the latest check of each edit by weight', async () => {
    const reward = await rewardOf(
      inference('e', { latency_ms: 100, user_id: 'u' }),
      inference('e', { id: 'second', latency_ms: 50 }),
      signal('tool_call', 'e', { id: 't1', name: 'Edit', status: 'invalid' }),
      signal('tool_call', 'e', { id: 't2', name: 'Bash', status: 'failed' }),
      signal('tool_call', 'e', { id: 't3', name: 'Bash', status: 'declined' }),
      signal('edit', 'e', { path: 'a.ts' }),
      signal('edit_check', 'e', { id: 'c2', at: 2, edit_id: 'a', survival: 0.5, weight: 90 }),
      signal('edit_check', 'e', { id: 'c1', at: 1, edit_id: 'a', survival: 1, weight: 90 }),
      signal('edit_check', 'e', { id: 'c3', edit_id: 'b', survival: 1, weight: 30 }),
      signal('follow_up', 'e', { dissatisfied: 0.25 }),
    );
    expect(reward).toMatchObject({
      reward: 0.625 - 0.125 - 0.25 - 0.25,
      terms: {
        edit_persistence: 0.625,
        dissatisfied: -0.125,
        invalid_tool_calls: -0.25,
        declined_tool_calls: -0.25,
      },
      ...{ edits: 1, tool_calls: 3, latency_ms: 150, user_id: 'u', excluded_reason: null },
      inference_ids: ['e-inference', 'second'],
    });
  });

  it('measures texts itself', async () => {
    const texts = { before: 'a();\n', after: 'a();\nb();\n', current: 'a();\n' };
    const reward = await rewardOf(
      inference('e'),
      signal('edit_check', 'e', { edit_id: 'a', ...texts }),
      signal('follow_up', 'e', { text: "That's wrong, it still fails. Revert it." }),
    );
    expect(reward.edit_persistence).toBe(0);
    expect(reward.dissatisfied).toBeGreaterThan(0.5);
  });

  it('pays a turn with no signal', async () => {
    const reward = await rewardOf(inference('e'));
    expect(reward).toMatchObject({ reward: -0.1, edit_persistence: null, dissatisfied: null });
  });

  it('has a floor, which is a term too', async () => {
    const calls = [...Array(10).keys()].map((id) =>
      signal('tool_call', 'e', { id, name: 'x', status: 'declined' }),
    );
    const reward = await rewardOf(
      inference('e'),
      ...calls,
      signal('follow_up', 'e', { dissatisfied: 1 }),
    );
    expect(reward).toMatchObject({ reward: -2, terms: { floor: 1 } });
  });
});

describe('an episode is excluded from training', () => {
  it.each<[string, object, object?]>([
    ['no_tokens', { prompt_tokens: null }],
    ['no_logprobs', { logprobs: null }],
    ['imported', { source: 'import' }],
    ['private', { private: true }],
    ['private', { sampling: { temperature: 0 } }, { private: true }],
    ['greedy_sampling', { sampling: { temperature: 0 } }],
    ['unsupported_sampling', { sampling: { top_p: 0.9 } }],
    ['missing_prefix', {}, { prompt_tokens: null, parent_id: 'e-inference', prefix_length: 6 }],
    ['mixed_checkpoints', {}, { checkpoint: 'other' }],
    ['lost_call', { sequence: 0 }, { sequence: 2 }],
    ['lost_call', { sequence: 2 }],
  ])('for %s', async (excluded_reason, first, second = undefined) => {
    const more = second ? [inference('e', { id: 'second', ...second })] : [];
    expect(await rewardOf(inference('e', first), ...more)).toMatchObject({ excluded_reason });
  });
});

describe('an episode closes', () => {
  it('one window after its last inference, in a quiet partition', async () => {
    await pipeline.send(0, tab('e'));
    await pipeline.send(20 * SECOND, tab('e', { id: 'second' }));
    await pipeline.send(40 * SECOND, accepted('e'));
    expect(await rewardsAt(50 * SECOND - 1)).toEqual([]);
    expect(await rewardsAt(55 * SECOND)).toMatchObject([
      { reward: 0.75, close_reason: 'window', closed_at: EPOCH + 50 * SECOND, arrived_at: EPOCH },
    ]);
  });

  it('at its maximum age, and what follows is late', async () => {
    for (let id = 0; id <= 6; id++) await pipeline.send(id * 20 * SECOND, tab('e', { id }));
    expect(await rewardsAt(HOUR)).toMatchObject([
      { close_reason: 'max_age', closed_at: EPOCH + 2 * MINUTE },
    ]);
    expect(await placements()).toEqual([['6', 'e', 'late']]);
  });

  it('on its close, at that place in the log', async () => {
    expect(await rewardOf(tab('e'), signal('close', 'e'), accepted('e'))).toMatchObject({
      reward: 0,
      close_reason: 'close',
    });
    expect(await placements()).toEqual([['e-suggestion', 'e', 'late']]);
  });

  it('at once, when its close came first', async () => {
    const reward = await rewardOf(accepted('e'), signal('close', 'e'), tab('e'));
    expect(reward).toMatchObject({ reward: 0.75, close_reason: 'close' });
  });

  it("on its conversation's close, which a resend does not repeat", async () => {
    const close = signal('close', 'c', { episode_id: null });
    const turn = (name: string) => tab(name, { conversation_id: 'c' });
    await pipeline.send(0, turn('a'), turn('b'), tab('other'), close, turn('next'), close);
    expect((await rewardsAt(1)).map(({ episode_id }) => episode_id)).toEqual(['a', 'b']);
  });

  it('not because the scorer was behind', async () => {
    await pipeline.send(0, tab('e'));
    await pipeline.send(29 * SECOND, accepted('e'));
    pipeline.time = HOUR;
    await pipeline.score({ entries: 1, committed: true });
    await pipeline.reward();
    expect(await rewardsAt(HOUR)).toMatchObject([{ reward: 0.75 }]);
  });

  it.each([1, 2])('not because the scorer stalled after its poll number %d', async (stalled) => {
    await pipeline.send(0, tab('e'));
    await pipeline.runUntil(0);
    let polls = 0;
    pipeline.afterPoll = async () => {
      if (++polls !== stalled) return;
      await pipeline.send(SECOND, accepted('e'));
      pipeline.time = HOUR;
    };
    await pipeline.score();
    expect(await rewardsAt(HOUR)).toMatchObject([{ reward: 0.75 }]);
  });

  it('under the definition that it began with', async () => {
    await pipeline.send(0, tab('old'));
    await pipeline.runUntil(1);
    pipeline.config = loadConfig({
      flags: { policies: { tab: { reward: 'agent', window: '1s' } } },
    });
    await pipeline.send(2, tab('new'), tab('old', { id: 'second' }));
    await pipeline.send(10 * SECOND, accepted('old'));
    expect(await rewardsAt(HOUR)).toMatchObject([
      { episode_id: 'new', reward: -0.1 },
      { episode_id: 'old', reward: 0.75 },
    ]);
  });
});

describe('a signal', () => {
  const unplaced = (type: string, fields: object) =>
    signal(type, 'c', { episode_id: null, ...fields });
  const turn = (name: string) => inference(name, { conversation_id: 'c' });

  it('follows its edit or inference, and else the latest episode', async () => {
    await pipeline.send(
      0,
      unplaced('edit_check', { edit_id: 'c-edit', survival: 1 }),
      turn('a'),
      turn('b'),
      unplaced('edit', { path: 'x', inference_id: 'a-inference' }),
      unplaced('follow_up', { dissatisfied: 1 }),
    );
    expect(await rewardsAt(HOUR)).toMatchObject([
      { episode_id: 'a', edits: 1, edit_persistence: 1, dissatisfied: null },
      { episode_id: 'b', edits: 0, dissatisfied: 1 },
    ]);
    expect(await placements()).toEqual([
      ['c-edit_check', 'a', 'counted'],
      ['c-edit', 'a', 'counted'],
      ['c-follow_up', 'b', 'counted'],
    ]);
  });

  it('waits one window for its episode, and is then orphaned', async () => {
    await pipeline.send(0, accepted('soon'), accepted('slow'), accepted('never'));
    await pipeline.send(30 * SECOND - 1, tab('soon'));
    await pipeline.send(30 * SECOND, tab('slow'));
    expect(await rewardsAt(HOUR)).toMatchObject([{ reward: 0.75 }, { reward: 0 }]);
    expect(await placements()).toEqual([
      ['slow-suggestion', null, 'orphaned'],
      ['never-suggestion', null, 'orphaned'],
    ]);
  });

  it('counts in its first copy', async () => {
    const changed = signal('suggestion', 'e', { outcome: 'rejected' });
    expect(await rewardOf(tab('e'), accepted('e'), changed)).toMatchObject({ reward: 0.75 });
  });
});
