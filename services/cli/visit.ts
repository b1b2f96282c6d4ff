import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withPass } from '../../libs/access/passes.js';
import { Client } from '../../libs/client/client.js';
import { loadConfig } from '../../libs/config/load.js';
import { InputError } from '../../libs/errors/errors.js';
import { FolderInUse, holderOf } from '../../libs/processes/folder-lock.js';
import { checkFormat, logFolder, SCORING_FILE } from '../runtime/data-folder.js';
import { createLogger } from './terminal.js';

export interface Target {
  url?: string;
  data?: string;
  key?: string;
}

export interface Visit {
  client: Client;
  /** False when the folder was opened for this command alone. */
  running: boolean;
  /** The pipeline's address or folder, to tell the user. */
  where: string;
}

export class NoPipeline extends InputError {}

type Intent = 'read' | 'write' | 'roll_back';
type Work = (visit: Visit) => Promise<void>;

/** How long a command waits for another that has the folder open. */
const TURN_MS = 60_000;

/**
 * Runs `work` against a pipeline. A stopped one is started for the while, without its model, so
 * that every command has one path: HTTP. Only `write` may create a folder, and only `roll_back`
 * has a controller to answer it.
 */
export async function visit(target: Target, intent: Intent, work: Work): Promise<void> {
  const deadline = Date.now() + TURN_MS;
  for (;;) {
    try {
      await visitOnce(target, intent, work);
      return;
    } catch (error) {
      if (!(error instanceof FolderInUse) || Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}

async function visitOnce(target: Target, intent: Intent, work: Work): Promise<void> {
  const { data } = loadConfig({
    flags: { data: target.data ?? process.env.ONPOLICY_DATA },
  });
  const given = target.url ?? (target.data ? undefined : process.env.ONPOLICY_URL);
  const holder = given ? null : await holderOf(data);
  const url = given ?? holder?.url;
  if (url) {
    const visitRunning = (client: Client) => work({ client, running: true, where: client.url });
    return reach({ url, key: target.key, data: holder ? data : undefined }, visitRunning);
  }

  if (process.env.ONPOLICY_LOG__KAFKA__BROKERS) {
    throw new InputError('a pipeline on Kafka is reached through a gateway: give its --url');
  }
  checkFormat({ data });
  // A warehouse with no log beside it was filled from Kafka, and must not get a second log.
  const mayCreate = intent === 'write' && !existsSync(join(data, 'warehouse'));
  if (!holder && !mayCreate && !existsSync(logFolder({ data }))) {
    throw new NoPipeline(
      `${resolve(data)} holds no pipeline. Give a running one's --url, or a stopped one's --data.`,
    );
  }
  const saved = join(data, SCORING_FILE);
  const config = loadConfig({
    file: existsSync(saved) ? saved : undefined,
    flags: { data, port: 0 },
  });
  const controller = intent === 'roll_back' ? (['controller'] as const) : [];
  const { startPipeline } = await import('../runtime/pipeline.js');
  const pipeline = await startPipeline({
    config,
    logger: createLogger(intent === 'write' ? 'warn' : 'error'),
    services: ['gateway', 'scorer', 'rewarder', 'warehouse', ...controller],
    visiting: true,
  });
  try {
    await talk(pipeline.url, async (client) => {
      await client.settle();
      await work({ client, running: false, where: resolve(data) });
    });
  } finally {
    await pipeline.stop();
  }
}

/** Talks to a running pipeline with the user's key or, if it runs on the folder `data`, with a pass. */
export function reach<T>(
  { url, key, data }: Target & { url: string },
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const own = (key ?? process.env.ONPOLICY_KEY)?.trim();
  if (key !== undefined || data === undefined) return talk(url, work, own);
  return withPass(data, own, (pass) => talk(url, work, pass));
}

export async function talk<T>(
  url: string,
  work: (client: Client) => Promise<T>,
  key?: string,
): Promise<T> {
  const client = new Client(url, key);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
