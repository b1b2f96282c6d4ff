// A real `onpolicy start`, and the means to harm it. Linux only: processes are found in /proc.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect } from '@jest/globals';
import { Client } from '../libs/client/client.js';
import type { ConfigInput } from '../libs/config/config.js';
import { errorCode } from '../libs/errors/errors.js';
import { packagePath } from '../libs/package/paths.js';
import { familyOf } from '../load-tests/bench/resources.js';
import { launch } from './cli.js';
import { eventually } from './eventually.js';
import { scratchFolder } from './scratch.js';

export const onLinux = process.platform === 'linux' ? describe : describe.skip;

export type Victim = Awaited<ReturnType<typeof startVictim>>;

export async function startVictim(config: ConfigInput, ...flags: string[]) {
  const doomed = scratchFolder();
  const file = join(scratchFolder(), 'onpolicy.yaml');
  writeFileSync(file, JSON.stringify({ port: 0, ...config }));
  const saboteur = pathToFileURL(packagePath('test/saboteur.js')).href;
  const variables = { NODE_OPTIONS: `--import ${saboteur}`, TEST_DOOMED: doomed };
  const launched = await launch(variables, 'start', '--config', file, ...flags);
  const client = new Client(launched.url);
  const family = (): number[] => familyOf(launched.child.pid!);
  return {
    ...launched,
    client,
    family,
    /** The process whose command line holds `entry`. */
    pidOf: (entry: string): number =>
      family().find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(entry))!,
    /** Ends the one of that name that runs, or else the next that starts. */
    doom: (name: 'thread' | 'taste' | 'training'): void => writeFileSync(join(doomed, name), ''),
    says: (words: RegExp) => eventually(() => expect(launched.logs()).toMatch(words)),
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      await client.close();
      return launched.end(signal);
    },
  };
}

/** Past `bytes` of any file, each write of the process fails, much as on a full disk. */
export function limitFiles(pid: number, bytes: number | 'unlimited'): void {
  execFileSync('prlimit', ['--pid', String(pid), `--fsize=${bytes}:`]);
}

/** A file system of its own, in memory. Null where this user may not mount one. */
export function smallDisk(megabytes: number) {
  const folder = scratchFolder();
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${megabytes}m`, 'tmpfs', folder]).status !== 0)
    return null;
  const ballast = join(folder, 'ballast');
  return {
    folder,
    fill(leftMegabytes = 0): void {
      try {
        writeFileSync(ballast, Buffer.alloc(megabytes * 2 ** 20), { flag: 'a' });
      } catch (error) {
        if (errorCode(error) !== 'ENOSPC') throw error;
      }
      truncateSync(ballast, statSync(ballast).size - Math.round(leftMegabytes * 2 ** 20));
    },
    free: (): void => rmSync(ballast),
    unmount: (): void => void execFileSync('umount', ['--lazy', folder]),
  };
}

/** Whether `smallDisk` gives one. */
export function mayMount(): boolean {
  const disk = smallDisk(1);
  disk?.unmount();
  return disk !== null;
}
