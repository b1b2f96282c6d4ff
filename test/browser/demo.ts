// Starts the pipeline that the tests share, and has the demo fill it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { Client } from '../../libs/client/client.js';
import { packagePath } from '../../libs/package/paths.js';
import { policyStatus } from '../../load-tests/demo/cycles.js';
import { onpolicy, startOnpolicy } from '../cli.js';
import { HOSTILE_TURN } from './hostile.js';

const EPISODES = 64;

const off = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'off']));

/** So little traffic proves nothing, so a canary passes once each arm has ten users. */
const CONFIG = {
  model: { source: packagePath('models/tiny-code') },
  follow_ups: { classifier: 'small' },
  policies: {
    // Only scopes.e2e.ts gives it scopes, and too few episodes for a batch.
    default: {
      hints: {},
      conventions: { interval: '2s' },
      taste: { every: '2s', min_new_labels: 80 },
      scope_adapters: { min_episodes: 44 },
    },
    tab: {
      window: '1h',
      batch: { min_episodes: EPISODES },
      training: { steps_per_batch: 1, learning_rate: 1e-3 },
      canary: {
        ...{ ramp: [0.5], holdback: 0.2, min_units: 10 },
        margins: off('reward', 'edit_persistence', 'dissatisfied', 'latency'),
      },
    },
  },
};

/** Leaves `tab-0002` live, and `tab-0003` in a canary that has too few users to end. */
export default async function fill(): Promise<() => Promise<void>> {
  const folder = mkdtempSync(join(tmpdir(), 'onpolicy-browser-'));
  const config = join(folder, 'config.yaml');
  writeFileSync(config, JSON.stringify(CONFIG));
  const { url, end } = await startOnpolicy('--config', config, '--data', join(folder, 'data'));
  const client = new Client(url);
  const stop = async (): Promise<void> => {
    await client.close();
    await end('SIGTERM');
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const demo = await onpolicy('demo', '--url', url, '--cycles', '2', '--episodes', `${EPISODES}`);
    expect(demo.stdout + demo.stderr).toContain('Promoted 2 of 2');
    await startCanary(client);
    expect(await client.send(HOSTILE_TURN)).toMatchObject({ rejected: [] });
    await client.settle();
  } catch (error) {
    await stop();
    throw error;
  }
  process.env.CONSOLE_URL = url;
  return stop;
}

/** The demo's last episodes, and these, fill a third batch. */
async function startCanary(client: Client): Promise<void> {
  const serve = async (round: number): Promise<void> => {
    const request = {
      model: 'tab',
      prompt: 'def main():\n    return',
      max_tokens: 3,
      temperature: 0.7,
    };
    for (let user = 0; user < 18; user++) {
      const caller = { user: `late-${user}`, episode: `late-${round}-${user}` };
      const { conversation_id, episode_id } = await client.complete(
        { ...request, seed: user },
        caller,
      );
      const ids = { conversation_id, episode_id };
      await client.send([
        {
          type: 'suggestion',
          id: 'suggestion',
          ...ids,
          outcome: user % 2 ? 'accepted' : 'rejected',
        },
        { type: 'close', id: 'close', ...ids },
      ]);
    }
  };
  await serve(0);
  await serve(1);
  await expect
    .poll(() => policyStatus(client, 'tab'), { timeout: 180_000, intervals: [200] })
    .toMatchObject({ live: 'tab-0002', phase: 'canary' });
  await serve(2);
}
