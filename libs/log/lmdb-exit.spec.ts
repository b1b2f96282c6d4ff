import { spawnSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { packagePath } from '../package/paths.js';

const CRASH = `
  import { LmdbLog } from '${pathToFileURL(packagePath('dist/libs/log/lmdb-log.js')).href}';
  const log = await LmdbLog.open({ folder: process.argv[1] });
  log.append([{ topic: 'usage', key: null, value: Buffer.from('a') }]);
  setImmediate(() => { throw new Error('a bug'); });`;

/** Runs its program as process 1, as a container does. */
const AS_FIRST = ['unshare', '--map-root-user', '--pid', '--fork', '--kill-child'];

/** A process that hangs gives an `error`. It runs in a scratch folder, where it may dump its core. */
function run([program, ...args]: string[]) {
  const options = { cwd: scratchFolder(), timeout: 120_000, killSignal: 'SIGKILL' } as const;
  return spawnSync(program!, args, { ...options, encoding: 'utf8' });
}

const crash = (...under: string[]) =>
  run([...under, process.execPath, '--input-type=module', '--eval', CRASH, scratchFolder()]);

it('a crash during a write ends the process, and still shows its cause', () => {
  const { error, signal, stderr } = crash();
  expect([error, signal]).toEqual([undefined, 'SIGKILL']);
  expect(stderr).toContain('Error: a bug');
});

(run([...AS_FIRST, 'true']).status === 0 ? it : it.skip)(
  "it ends a container's first process too",
  () => {
    const { error, status, stderr } = crash(...AS_FIRST);
    expect(error).toBeUndefined();
    expect(status).not.toBe(0);
    expect(stderr).toContain('Error: a bug');
  },
);
