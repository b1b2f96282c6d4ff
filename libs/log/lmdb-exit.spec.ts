import { spawnSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { packagePath } from '../package/paths.js';

it('a crash during a write ends the process, and still shows its cause', () => {
  const script = `
    import { LmdbLog } from '${pathToFileURL(packagePath('dist/libs/log/lmdb-log.js')).href}';
    const log = await LmdbLog.open({ folder: process.argv[1] });
    log.append([{ topic: 'usage', key: null, value: Buffer.from('a') }]);
    setImmediate(() => { throw new Error('a bug'); });`;
  const flags = ['--input-type=module', '--eval', script, scratchFolder()];
  const { signal, stderr } = spawnSync(process.execPath, flags, { timeout: 120_000 });
  expect([signal, stderr.toString()]).toEqual(['SIGKILL', expect.stringContaining('Error: a bug')]);
});
