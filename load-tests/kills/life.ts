// One life of `onpolicy start`, which can be ended before it listens.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '../../libs/package/paths.js';
import { inherited } from '../bench/product.js';

export interface Life {
  /** Resolves once it listens. */
  url: Promise<string>;
  /** Rejects, with what it printed, if it ends before it is killed. */
  failed: Promise<never>;
  /** With `all`, its child processes too. Otherwise they are left to notice. */
  kill(all: boolean): Promise<void>;
}

export function beginLife(configFile: string): Life {
  const main = packagePath('dist', 'services', 'cli', 'main.js');
  const child = spawn(process.execPath, [main, 'start', '--config', configFile, '--json'], {
    env: inherited,
    // It leads a process group.
    detached: true,
  });
  let [printed, isKilled] = ['', false];
  child.stderr.on('data', (chunk: Buffer) => (printed += chunk.toString()));
  const exited = once(child, 'exit');
  return {
    url: once(child.stdout, 'data').then(
      ([line]) => (JSON.parse(String(line)) as { url: string }).url,
    ),
    failed: new Promise((_resolve, reject) => {
      void exited.then(() => isKilled || reject(new Error(`onpolicy ended by itself: ${printed}`)));
    }),
    async kill(all) {
      isKilled = true;
      if (child.exitCode === null && child.signalCode === null) {
        process.kill(all ? -child.pid! : child.pid!, 'SIGKILL');
      }
      await exited;
    },
  };
}
