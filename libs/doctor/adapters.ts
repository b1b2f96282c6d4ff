import { existsSync } from 'node:fs';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { artifactSettings, type Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import { initialAdapter, writeAdapter } from '../model/adapter.js';
import { nameOf } from '../model/layout.js';
import { readConfig, type Model } from '../model/model.js';
import type { Served } from '../serving/discover.js';
import type { ModelServer } from '../serving/model-server.js';
import type { Finding } from './finding.js';

const ROUTE_MS = 10_000;

export async function checkAdapters(
  server: ModelServer,
  { dialect }: Served,
  config: Config,
  source: string | null,
): Promise<Finding> {
  const policies = [...config.policies.values()];
  const failed = policies.some(({ mode }) => mode === 'release') ? 'error' : 'warning';
  const finding = (level: Finding['level'], message: string): Finding => ({
    level,
    subject: 'model adapters',
    message,
  });
  const { adapters } = dialect;
  if (!adapters)
    return finding(failed, 'it loads none while it runs, so it can serve no checkpoint');

  // A server that has the route refuses an empty request, and changes nothing.
  const signal = AbortSignal.timeout(ROUTE_MS);
  const { statusCode, body } = await server.endpoint.send(adapters.load, {}, signal);
  await body.dump();
  if (statusCode !== 400 && statusCode !== 422) {
    return finding(
      failed,
      `${adapters.load} answered ${statusCode}: start it with ${adapters.needs}`,
    );
  }
  const folder = resolve(artifactSettings(config).folder);
  if (!source || !existsSync(folder)) {
    const lacking = source ? `the folder ${folder}` : 'model.source';
    return finding('ok', `it has ${adapters.load}; to try an adapter, doctor needs ${lacking}`);
  }
  const shape = await readConfig(source).catch(() => null);
  if (!shape) {
    return finding('ok', `it has ${adapters.load}; doctor can make no adapter for this model`);
  }
  const rank = Math.max(...policies.map(({ training }) => training.lora_rank));
  try {
    await tryAdapter(server, { name: nameOf(source), config: shape }, folder, rank);
    return finding('ok', `it loaded an adapter of rank ${rank} from ${folder}`);
  } catch (error) {
    const advice = `it needs ${adapters.needs}, a rank of ${rank}, and ${folder} at that path`;
    // In a cluster, it is the controller's folder that the server must share, and not this one.
    return finding(config.log.kafka ? 'warning' : failed, `${describeError(error)}: ${advice}`);
  }
}

/** Loads an adapter that changes nothing, from where the checkpoints lie, and removes it again. */
async function tryAdapter(
  server: ModelServer,
  model: Pick<Model, 'name' | 'config'>,
  folder: string,
  rank: number,
): Promise<void> {
  const path = await mkdtemp(join(folder, '.doctor-'));
  const name = basename(path).slice(1);
  try {
    await chmod(path, 0o755);
    await writeAdapter(path, initialAdapter(model.config, { rank, alpha: rank, seed: 0 }), model);
    await server.load(name, path);
    await server.unload(name);
  } finally {
    await rm(path, { recursive: true, force: true });
  }
}
