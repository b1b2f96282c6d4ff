import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startKafka } from '../../infra/kafka/local-kafka.js';
import type { ConfigInput } from '../../libs/config/config.js';
import { packagePath } from '../../libs/package/paths.js';
import type { Defer } from '../../services/runtime/closers.js';

const MAIN = packagePath('dist/services/cli/main.js');

/** The operator's gateway, and the one that serves users. */
export interface Gateways {
  operators: string;
  users: string;
}

export async function onpolicy(...args: string[]): Promise<string> {
  return (await promisify(execFile)(process.execPath, [MAIN, ...args])).stdout;
}

/** On Kafka, users have a gateway of their own, which can learn of a rollback from the log alone. */
export async function startGateways(
  log: 'embedded' | 'kafka',
  folder: string,
  defer: Defer,
): Promise<Gateways> {
  const settings = {
    model: { source: packagePath('models', 'tiny-code') },
    artifacts: { folder: join(folder, 'artifacts') },
    policies: { tab: { mode: 'release', batch: { min_episodes: 8 }, canary: { ramp: [] } } },
  } satisfies ConfigInput;

  async function start(name: string, config: ConfigInput, ...args: string[]): Promise<string> {
    const [data, file] = [join(folder, name), join(folder, `${name}.yaml`)];
    await writeFile(file, JSON.stringify({ ...config, data, port: 0 }));
    const child = spawn(process.execPath, [MAIN, 'start', '--config', file, ...args]);
    const exited = once(child, 'exit');
    defer(async () => {
      child.kill();
      await exited;
    });
    let output = '';
    child.stderr.on('data', (chunk: Buffer) => (output += chunk.toString()));
    return new Promise((resolve, reject) => {
      child.stdout.once('data', (chunk: Buffer) =>
        resolve(/http:[^,\s]*/.exec(chunk.toString())![0]),
      );
      void exited.then(() => reject(new Error(`${name} ended: ${output}`)));
    });
  }

  if (log === 'embedded') {
    const url = await start('pipeline', settings);
    return { operators: url, users: url };
  }
  const [kafka, url] = await Promise.all([
    startKafka({ folder: join(folder, 'kafka') }),
    start('sampler', settings, '--only', 'sampler'),
  ]);
  defer(() => kafka.stop('SIGKILL'));
  const config = {
    ...settings,
    model: { ...settings.model, url },
    log: { kafka: { brokers: kafka.brokers } },
  };
  const services = 'gateway,scorer,rewarder,warehouse,controller,trainer,evaluator';
  return {
    operators: await start('pipeline', config, '--only', services),
    users: await start('gateway', config, '--only', 'gateway'),
  };
}
