import { expect } from '@jest/globals';
import type { HeldOutRow } from '../load-tests/tab/held-out.js';
import type { CheckpointRow } from '../load-tests/tab/scenario.js';
import { onpolicy } from './cli.js';

/** The rows of a run, and its prose. */
export async function demoLines<Line>(...args: string[]) {
  const { code, stdout, stderr } = await onpolicy('demo', '--json', ...args);
  expect([code, stderr]).toEqual([0, expect.stringContaining('users are simulated')]);
  const lines = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as Line);
  return { lines, said: stderr };
}

export async function demo(...args: string[]) {
  const { lines, said } = await demoLines<CheckpointRow | HeldOutRow>('--cycles', '4', ...args);
  const rows = lines.filter((line) => 'checkpoint' in line);
  const heldOut = lines.filter((line) => 'held_out' in line);
  const [first, last] = [rows[0]!, rows.at(-1)!];
  const noise = Math.hypot(first.reward_standard_error, last.reward_standard_error);
  return { said, rows, heldOut, last, gainInStandardErrors: (last.reward - first.reward) / noise };
}
