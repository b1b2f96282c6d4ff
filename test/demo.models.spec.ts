import { expect, it } from '@jest/globals';
import { demo } from './demo.js';

it('the demo learns', async () => {
  const { rows, heldOut, last, gainInStandardErrors } = await demo();
  // A canary's verdict is a matter of chance, so one of the four may fall short.
  expect(rows.length - 1).toBeGreaterThanOrEqual(3);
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

it('the demo learns nothing when its rewards are shuffled', async () => {
  expect((await demo('--scenario', 'tab-shuffled')).gainInStandardErrors).toBeLessThan(4);
});
