// Whole runs, as a user gets them. The model trains, and nothing in them is scripted but the users.
import { expect, it } from '@jest/globals';
import type { Comparison, TrainingHalted } from '../libs/records/types.js';
import { AgentScenario, REWARDS, type AgentRow } from '../load-tests/agent/scenario.js';
import { demoLines } from './demo.js';
import { onRequest } from './long.js';
import { TINY_AGENT } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';

/** The training settings were chosen on seed 1, so this is another. */
async function run(scenario: string) {
  const { lines, said } = await demoLines<AgentRow | Comparison | TrainingHalted>(
    '--scenario',
    scenario,
    '--seed',
    '2',
  );
  const rows = lines.filter((line) => 'turns' in line);
  const halt = lines.find((line) => 'examples' in line);
  const gains = lines.filter((line) => 'metric' in line);
  return {
    said,
    base: rows[0]!,
    halt,
    halted: rows.find(({ checkpoint }) => checkpoint === halt?.checkpoint)!,
    gainIn: (name: string) => gains.find(({ metric }) => metric === name)!,
  };
}

onRequest(
  'an agent does better on unseen tasks than the holdback, and no monitor speaks',
  async () => {
    const { said, halt, gainIn } = await run('agent');
    expect(halt).toBeUndefined();
    expect(said).not.toMatch(
      /(invalid_calls|edit_rate|question_only|silence|length|failed_calls|excluded) is /,
    );
    expect(gainIn('edit_persistence').low).toBeGreaterThan(0);
    expect(gainIn('dissatisfied').high).toBeLessThan(0);
  },
);

onRequest('one whose broken calls go unpunished learns to break them, and is halted', async () => {
  const { base, halt, halted } = await run('broken-calls');
  expect(halt?.reason).toMatch(/(invalid_calls|excluded) is /);
  expect(halted.broken_calls).toBeGreaterThan(base.broken_calls + 0.03);
  expect(halted.reward).toBeGreaterThan(base.reward);
});

onRequest('one that is paid for writing no code learns to ask, and is halted', async () => {
  const { base, halt, halted } = await run('only-asks');
  expect(halt?.reason).toMatch(/(question_only|edit_rate) is /);
  expect(halted.questions).toBeGreaterThan(base.questions + 0.1);
  expect(halted.reward).toBeGreaterThan(base.reward);
});

it('a candidate that was rolled back keeps its reward in the table', async () => {
  const pipeline = await runPipeline({
    model: { source: TINY_AGENT },
    follow_ups: { classifier: 'small' },
    policies: {
      agent: {
        window: '1h',
        reward: REWARDS.agent,
        batch: { min_episodes: 32 },
        training: { steps_per_batch: 1, learning_rate: 1e-3 },
        canary: { ramp: [0.5], min_units: 1000 },
      },
    },
  });
  try {
    const scenario = new AgentScenario(
      { policy: 'agent', cycles: 2, episodes: 32, seed: 1, patience: 64 },
      { client: pipeline.client, onProgress: () => {}, signal: new AbortController().signal },
    );
    const rows: AgentRow[] = [];
    for await (const row of scenario.run()) rows.push(row);

    const [first] = await pipeline.query(
      `SELECT avg(reward) AS mean, countIf(excluded_reason IS NULL) AS trainable
       FROM episodes WHERE checkpoint = 'agent-0001'`,
    );
    expect(first!.trainable).toBe(0);
    expect(rows[1]).toMatchObject({
      checkpoint: 'agent-0001',
      promoted: false,
      reward: expect.closeTo(first!.mean as number, 5),
    });
  } finally {
    await pipeline.stop();
  }
});
