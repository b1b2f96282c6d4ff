// Whole runs, as a user gets them. The model trains, and nothing in them is scripted but the users.
import { expect } from '@jest/globals';
import type { TeamRow } from '../load-tests/teams/scenario.js';
import { demoLines } from './demo.js';
import { onRequest } from './long.js';

/** The settings were chosen on seed 1, so this is another. */
async function expectGains(...args: string[]) {
  const { lines } = await demoLines<TeamRow | { checkpoints: string[] }>(
    ...['--scenario', 'teams', '--seed', '2', ...args],
  );
  const rows = lines.filter((line) => 'team' in line);
  expect(rows.map(({ team }) => team)).toEqual(['web', 'platform']);
  for (const { policy, live, shared, reward, wanted } of rows) {
    expect([live, shared]).toEqual([expect.stringContaining(policy), 'agent-0001']);
    expect(reward!.low).toBeGreaterThan(0);
    expect(wanted.own.mean).toBeGreaterThan(wanted.shared.mean);
  }
  expect(lines.at(-1)).toMatchObject({ checkpoints: ['agent-0001'] });
}

onRequest("each team's adapter beats the shared checkpoint, which a new team gets", () =>
  expectGains(),
);

onRequest('so it does with a fifth of the feedback flipped', () => expectGains('--flip', '0.2'));
