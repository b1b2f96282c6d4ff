// What the demo's scenarios share.
import { once } from 'node:events';
import type { Client } from '../../../libs/client/client.js';
import type { Config, ConfigInput } from '../../../libs/config/config.js';
import { loadConfig } from '../../../libs/config/load.js';
import type { Screen } from './screen.js';
import { createLogger } from '../terminal.js';
import { talk } from '../visit.js';

export interface DemoOptions {
  scenario: string;
  cycles: number;
  episodes: number;
  seed: number;
  flip?: number;
  model?: string;
  data?: string;
  port?: number;
  url?: string;
  stay?: boolean;
  json?: boolean;
}

export interface Run {
  readonly options: DemoOptions;
  readonly screen: Screen;
  readonly signal: AbortSignal;
}

type PolicySettings = NonNullable<NonNullable<ConfigInput['policies']>[string]>;

/** A few thousand requests cannot show that a harm is under the default margins. */
const CANARY = {
  ramp: [0.5],
  holdback: 0.2,
  margins: { reward: 0.1, edit_persistence: 0.15, dissatisfied: 0.1, latency: 0.25 },
} satisfies PolicySettings['canary'];

export function configure(
  { episodes, seed, port = 0 }: DemoOptions,
  { data, source }: { data: string; source: string },
  name: string,
  settings: PolicySettings = {},
): Config {
  const policy = {
    // The users close each episode themselves. The long window is for a slow model.
    window: '1h',
    batch: { min_episodes: episodes },
    canary: CANARY,
    ...settings,
    training: { seed, ...settings.training },
  };
  return loadConfig({
    flags: {
      data,
      port,
      model: { source },
      follow_ups: { classifier: 'small' },
      policies: { [name]: policy },
    },
  });
}

/**
 * Runs a pipeline for as long as `work` takes or, with `--stay`, until Ctrl-C. `afterwards` needs no
 * pipeline, and is otherwise left the memory of its model.
 */
export async function withPipeline<T>(
  { options, screen, signal }: Run,
  config: Config,
  work: (client: Client) => Promise<T>,
  afterwards?: (result: T) => Promise<void>,
): Promise<void> {
  const { startPipeline } = await import('../../runtime/pipeline.js');
  const pipeline = await startPipeline({ config, logger: createLogger('warn') });
  let result: T;
  try {
    result = await talk(pipeline.url, work);
    if (options.stay) {
      await afterwards?.(result);
      screen.say('', `The console stays at ${pipeline.url}/ until you press Ctrl-C.`);
      if (!signal.aborted) await once(signal, 'abort');
      return;
    }
  } finally {
    await pipeline.stop();
  }
  await afterwards?.(result);
}

export function describeConsole({ options }: Run, { url }: Client): string {
  const ends = !options.stay && !options.url;
  const advice = ends ? ' (--stay keeps it up afterwards)' : '';
  return `Watch it in the console: ${url.replace(/\/*$/, '/')}${advice}`;
}

export function describeCanary(): string[] {
  const { ramp, holdback, margins } = CANARY;
  const each = Object.entries(margins).map(([metric, margin]) => `${metric} ${margin}`);
  return [
    `${100 * holdback}% of users stay on the base model, and a candidate serves ${100 * ramp[0]!}% of the rest.`,
    `Its margins are wide, for so little traffic: ${each.join(', ')}.`,
  ];
}

/** A line for each candidate that was not promoted, or was taken back. */
export async function recount(client: Client, policy: string): Promise<string[]> {
  const events = await client.rows<{ type: string; name: string; reason: string }>(
    `SELECT type, coalesce(checkpoint, batch_id) AS name, reason FROM checkpoint_events
     WHERE policy = '${policy}' ORDER BY position`,
  );
  const fates: Partial<Record<string, string>> = {
    training_failed: 'could not be trained on',
    checkpoint_rejected: 'was not promoted',
    checkpoint_rolled_back: 'was rolled back',
  };
  return events.flatMap(({ type, name, reason }) =>
    fates[type] ? `${name} ${fates[type]}: ${reason}` : [],
  );
}
