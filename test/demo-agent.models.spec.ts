// Whole runs, as a user gets them. The model trains, and nothing in them is scripted but the users.
import { expect, it } from '@jest/globals';
import type { Comparison } from '../libs/records/types.js';
import type { AgentRow } from '../load-tests/agent/scenario.js';
import { demoLines } from './demo.js';

async function run(scenario: string) {
  const { lines, said } = await demoLines<AgentRow | Comparison>('--scenario', scenario);
  const rows = lines.filter((line) => 'checkpoint' in line);
  const gains = lines.filter((line) => 'metric' in line);
  return {
    said,
    base: rows[0]!,
    last: rows.at(-1)!,
    gainIn: (name: string) => gains.find(({ metric }) => metric === name)!,
  };
}

it('an agent does better on unseen tasks than the holdback, and no monitor speaks', async () => {
  const { said, gainIn } = await run('agent');
  expect(said).toContain('Training was not halted');
  expect(said).not.toMatch(/(invalid_calls|edit_rate|question_only|silence|length|excluded) is /);
  expect(gainIn('edit_persistence').low).toBeGreaterThan(0);
  expect(gainIn('dissatisfied').high).toBeLessThan(0);
});

it('one whose broken calls go unpunished learns to break them, and is halted', async () => {
  const { said, base, last } = await run('broken-calls');
  expect(said).toMatch(/training_halted: .*(invalid_calls|excluded) is /);
  expect(last.broken_calls).toBeGreaterThan(base.broken_calls + 0.05);
});

it('one that is paid for writing no code learns to ask, and is halted', async () => {
  const { said, base, last } = await run('only-asks');
  expect(said).toMatch(/training_halted: .*(question_only|edit_rate) is /);
  expect(last.questions).toBeGreaterThan(base.questions + 0.15);
  expect(last.reward).toBeGreaterThan(base.reward);
});
