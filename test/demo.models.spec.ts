import { expect, it } from '@jest/globals';
import { TabScenario } from '../load-tests/tab/scenario.js';
import { demo } from './demo.js';
import { onRequest } from './long.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline } from './running-pipeline.js';

it('the demo learns', async () => {
  const { said, rows, heldOut, last, gainInStandardErrors } = await demo();
  // A canary's verdict is a matter of chance, so one of the four may fall short.
  expect(rows.length - 1).toBeGreaterThanOrEqual(3);
  expect(said).not.toContain('was rolled back: behaviour');
  expect(last.reward).toBeGreaterThan(0);
  expect(gainInStandardErrors).toBeGreaterThan(4);
  // So it does on files that no training saw.
  const [base, trained] = heldOut;
  expect([base!.held_out, trained!.held_out]).toEqual(['base', last.checkpoint]);
  expect(base!.lead_of_last.mean).toBeGreaterThan(4 * base!.lead_of_last.standard_error);
  expect(trained!.accept_rate.mean).toBeGreaterThan(base!.accept_rate.mean);
  // The pipeline's reward is what the users themselves counted.
  for (const { requests, shown, accepted, reward } of rows) {
    expect(reward).toBeCloseTo((0.75 * accepted - 0.25 * (shown - accepted)) / requests, 12);
  }
});

onRequest('the demo learns nothing when its rewards are shuffled', async () => {
  // With no canary to hold any back, every update counts, as it does in a run that learns.
  const tab = { window: '1h', batch: { min_episodes: 1024 }, canary: { ramp: [], holdback: 0 } };
  const pipeline = await runPipeline({ model: { source: TINY_CODE }, policies: { tab } });
  try {
    const control = await demo('--scenario', 'tab-shuffled', '--url', pipeline.url);
    expect(control.rows.length - 1).toBeGreaterThanOrEqual(3);
    expect(control.gainInStandardErrors).toBeLessThan(4);
  } finally {
    await pipeline.stop();
  }
});

it('the demo takes back a canary that stays undecided, and says what it lacked', async () => {
  const tab = { window: '1h', batch: { min_episodes: 64 }, canary: { min_units: 1000 } };
  const pipeline = await runPipeline({ model: { source: TINY_CODE }, policies: { tab } });
  try {
    const scenario = new TabScenario(
      { policy: 'tab', cycles: 1, episodes: 64, seed: 1, shuffled: false, patience: 128 },
      { client: pipeline.client, onProgress: () => {}, signal: new AbortController().signal },
    );
    const live = [];
    for await (const { checkpoint } of scenario.run()) live.push(checkpoint);
    expect(live).toEqual(['base']);
    expect(
      await pipeline.query(
        "SELECT checkpoint, reason FROM checkpoint_events WHERE type = 'checkpoint_rolled_back'",
      ),
    ).toEqual([
      {
        checkpoint: 'tab-0001',
        reason: expect.stringMatching(/undecided after 128 requests: .* needs 1000/),
      },
    ]);
  } finally {
    await pipeline.stop();
  }
});
