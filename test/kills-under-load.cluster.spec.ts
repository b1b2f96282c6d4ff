import { expect, it } from '@jest/globals';
import { killAt } from '../load-tests/kills/kills.js';

// `npm run bench -- kills` is the long form. `killAt` throws unless the ledger is exact.
it('`kill -9` in a migration, under load and in a start leaves each episode its one reward', async () => {
  const episodes = await killAt(['migration', 'load', 'start', 'load'], () => undefined);
  expect(episodes).toBeGreaterThan(0);
}, 600_000);
