// The product as a user runs it: `onpolicy start`, in a process of its own, on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Client } from '../../libs/client/client.js';
import type { ConfigInput } from '../../libs/config/config.js';
import { packagePath } from '../../libs/package/paths.js';
import { sum } from '../../libs/stats/sum.js';
import { cpuSecondsOf, familyOf, memoryOf } from './resources.js';

/** The environment, without the settings of whoever runs this. */
export const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('ONPOLICY_')),
);

export interface Product {
  url: string;
  /** It is closed with the product. */
  client: Client;
  pid: number;
  /** With its child processes, such as ClickHouse. */
  cpuSeconds(): number;
  memoryBytes(): number;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export async function withFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'onpolicy-bench-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export interface Launch {
  /** Its data is the folder `data` in here. */
  folder: string;
  config?: ConfigInput;
  flags?: string[];
}

export async function withProduct<T>(
  { folder, config, flags = [] }: Launch,
  work: (product: Product) => Promise<T>,
): Promise<T> {
  const file = join(folder, 'onpolicy.yaml');
  const settings = { port: 0, data: join(folder, 'data'), log_level: 'warn', ...config };
  await writeFile(file, stringify(settings));
  // Node's own flags are passed on, so `node --cpu-prof` profiles the product too.
  const main = [...process.execArgv, packagePath('dist', 'services', 'cli', 'main.js')];
  const child = spawn(process.execPath, [...main, 'start', '--config', file, ...flags], {
    env: inherited,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const stop = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<void> => {
    child.kill(signal);
    await exited;
  };
  try {
    const [greeting] = (await Promise.race([once(child.stdout, 'data'), exited])) as unknown[];
    const url = /http:[^,]*/.exec(String(greeting))?.[0];
    if (!url) throw new Error('onpolicy did not start');
    const pid = child.pid!;
    const total = (measure: (pid: number) => number) => (): number =>
      sum(familyOf(pid).map(measure));
    const usage = { cpuSeconds: total(cpuSecondsOf), memoryBytes: total(memoryOf) };
    const client = new Client(url);
    return await work({ url, client, pid, stop, ...usage }).finally(() => client.close());
  } finally {
    await stop();
  }
}
