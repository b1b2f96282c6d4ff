import { describe, expect, it } from '@jest/globals';
import { mean } from '../libs/stats/mean.js';
import { AgentScenario, REWARDS, type AgentRow } from '../load-tests/agent/scenario.js';
import { policyStatus } from '../load-tests/demo/cycles.js';
import { gainOnUnseen } from '../load-tests/demo/unseen.js';
import { onpolicy } from './cli.js';
import { TINY_AGENT } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';

const EPISODES = 32;

describe('an agent scenario', () => {
  it('goes through a canary to unseen tasks, and the pipeline sees what its users saw', async () => {
    const margins = {
      reward: 'off',
      edit_persistence: 'off',
      dissatisfied: 'off',
      latency: 'off',
    } as const;
    const pipeline = await runPipeline({
      model: { source: TINY_AGENT },
      follow_ups: { classifier: 'small' },
      policies: {
        agent: {
          window: '1h',
          reward: REWARDS['broken-calls'],
          batch: { min_episodes: EPISODES },
          training: { steps_per_batch: 1, learning_rate: 1e-3 },
          canary: { ramp: [0.5], holdback: 0.3, min_units: 10, margins },
        },
      },
    });
    try {
      const scenario = new AgentScenario(
        { policy: 'agent', cycles: 1, episodes: EPISODES, seed: 1 },
        { client: pipeline.client, onProgress: () => {}, signal: new AbortController().signal },
      );
      const rows: AgentRow[] = [];
      for await (const row of scenario.run()) rows.push(row);
      expect(rows).toMatchObject([
        { checkpoint: 'base', promoted: true },
        { checkpoint: 'agent-0001', promoted: true },
      ]);

      const episodes = await pipeline.query('SELECT * FROM episodes');
      expect(episodes).toHaveLength(scenario.turns.size);
      const turnOf = (episode: Record<string, unknown>) =>
        scenario.turns.get(episode.episode_id as string)!;
      for (const episode of episodes) {
        const { outcome, checkpoint, words } = turnOf(episode);
        expect([
          episode.checkpoint,
          episode.edits,
          episode.excluded_reason,
          episode.dissatisfied === null,
        ]).toEqual([
          checkpoint,
          Number(outcome.endsWith('_edit')),
          outcome === 'broken_call' ? 'invalid_tool_call' : null,
          words === undefined,
        ]);
      }
      const meanOf = (column: string, outcome: string) =>
        mean(
          episodes
            .filter((one) => turnOf(one).outcome === outcome && one[column] !== null)
            .map((one) => one[column] as number),
        );
      expect(meanOf('edit_persistence', 'right_edit')).toBeGreaterThan(0.85);
      expect(meanOf('edit_persistence', 'wrong_edit')).toBeLessThan(0.3);
      expect(meanOf('dissatisfied', 'right_edit')).toBeLessThan(0.2);
      expect(meanOf('dissatisfied', 'wrong_edit')).toBeGreaterThan(0.6);

      // The gain is of the unseen tasks alone.
      const unseen = episodes.filter((one) => turnOf(one).pool === 'unseen');
      const usersIn = (arm: string) =>
        new Set(unseen.filter((one) => one.arm === arm).map((one) => one.user_id)).size;
      expect(unseen).toHaveLength(2 * EPISODES);
      expect(unseen.filter((one) => one.batch_id !== null)).toEqual([]);
      expect(await policyStatus(pipeline.client, 'agent')).toMatchObject({
        batches: 1,
        halted: null,
      });
      expect(scenario.sharedUnseenTasks('agent-0001')).toBe(false);
      expect(scenario.sharedUnseenTasks('base')).toBe(true);
      expect(
        (await scenario.unseenGain())!.comparisons.find(({ metric }) => metric === 'reward'),
      ).toMatchObject({
        units: usersIn('live'),
        control_units: usersIn('holdback'),
      });
      const interrupted = { client: pipeline.client, signal: AbortSignal.abort('Ctrl-C') };
      await expect(gainOnUnseen(interrupted, 'agent')).rejects.toBe('Ctrl-C');
    } finally {
      await pipeline.stop();
    }
  });

  it.each([
    ['--url', 'http://127.0.0.1:1'],
    ['--model', TINY_AGENT],
  ])('takes no %s', async (flag, value) => {
    expect(await onpolicy('demo', '--scenario', 'agent', flag, value)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('brings its own model and pipeline'),
    });
  });
});
