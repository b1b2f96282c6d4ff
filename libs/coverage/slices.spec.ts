import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { migratedFolder } from '../../test/scratch.js';
import { EPOCH } from '../../test/stepped-pipeline.js';
import { EmbeddedWarehouse } from '../warehouse/embedded.js';
import type { WatchedSignal } from './signals.js';
import { readSlices } from './slices.js';

// One episode arrives in each millisecond from EPOCH on. The last hundred are the ones to check.
const PAST = 70_000;
const [since, until] = [EPOCH + PAST, EPOCH + PAST + 100];

const warehouse = new EmbeddedWarehouse(migratedFolder());
beforeAll(async () => {
  const query = `INSERT INTO raw_rewards
      (conversation_id, episode_id, policy, checkpoint, arrived_at, log_time, log_offset, edits, tool_calls)
    SELECT toString(number), 'e', 'p', 'base', fromUnixTimestamp64Milli(toInt64(${EPOCH} + number)) AS time,
      time, number, number % 3 = 1, number < 1000
    FROM numbers(${until - EPOCH})`;
  await (await warehouse.client()).command({ query });
});
afterAll(() => warehouse.close());

/** How many milliseconds of the past the last query read, and how many each signal's slices span. */
async function lookBack(...conditions: string[]) {
  const client = await warehouse.client();
  const signals = conditions.map((expected): WatchedSignal => ({
    name: 's',
    among: 'episodes',
    expected,
    present: 'true',
  }));
  const queries = jest.spyOn(client, 'query');
  const scope = { policy: 'p', unit: 'user', past: EPOCH, since, until } as const;
  const slices = await readSlices(client, signals, scope);
  const past = queries.mock.lastCall![0].query_params!.past as number;
  queries.mockRestore();
  return { read: since - past, used: slices.map(([first]) => first && since - first.arrived_from) };
}

describe('a check that uses the last 20,000 past episodes of each signal', () => {
  it('reads twice as many, and not all of history', async () => {
    expect(await lookBack('true')).toEqual({ read: 40_001, used: [20_000] });
  });

  it('reads further for a signal that only every third episode could have', async () => {
    expect(await lookBack('true', 'edits > 0')).toEqual({ read: PAST, used: [20_000, 60_000] });
  });

  it('reads no further for one that no new episode could have', async () => {
    expect(await lookBack('true', 'tool_calls > 0')).toEqual({
      read: 40_001,
      used: [20_000, undefined],
    });
  });
});
