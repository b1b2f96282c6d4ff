// Installs the last commit as a stranger would, with the `node` and `npm` that are first on PATH.
// It needs the npm registry, and takes minutes.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect } from '@jest/globals';
import { packagePath } from '../../libs/package/paths.js';
import { inherited } from '../cli.js';
import { eventually } from '../eventually.js';
import { onRequest } from '../long.js';
import { scratchFolder } from '../scratch.js';

const TIMEOUT_MS = 30 * 60_000;

/** Without what `npm test` tells its children about this project. */
const env = Object.fromEntries(
  Object.entries(inherited).filter(([name]) => !/^(npm_|NODE_ENV$|ONNXRUNTIME_)/.test(name)),
);

const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;

const PRODUCT = `
import { Onpolicy } from 'onpolicy/sdk';
const onpolicy = new Onpolicy({ url: process.argv[2] });
const episode = onpolicy.episode();
episode.inference({ checkpoint: 'base', policy: 'tab' });
episode.suggestion({ outcome: 'accepted' });
episode.close();
await onpolicy.close();
// @ts-expect-error
() => episode.suggestion({ outcome: 'liked' });`;

async function installAndUse(source: string): Promise<void> {
  const product = scratchFolder();
  const inProduct = (command: string, ...args: string[]) => run(product, command, ...args);
  await inProduct('npm', 'install', source);
  const onpolicy = join(product, 'node_modules/.bin/onpolicy');

  const rows = await inProduct(onpolicy, 'demo', '--cycles', '1', '--episodes', '32', '--json');
  expect(JSON.parse(rows.split('\n')[0]!)).toMatchObject({ checkpoint: 'base' });

  writeFileSync(join(product, 'product.mjs'), PRODUCT);
  await inProduct(
    ...['node', packagePath('node_modules/typescript/bin/tsc'), 'product.mjs', '--noEmit'],
    ...'--checkJs --strict --skipLibCheck --module nodenext --types node'.split(' '),
    ...['--typeRoots', packagePath('node_modules/@types')],
  );
  const required = await inProduct('node', '-p', "typeof require('onpolicy/sdk').Onpolicy");
  expect(required).toBe('function\n');

  const pipeline = spawn(onpolicy, ['start', '--port', '0', '--json'], {
    cwd: product,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(pipeline, 'exit');
  try {
    const { url } = JSON.parse(String(await Promise.race([once(pipeline.stdout, 'data'), exited])));
    expect(await (await fetch(url)).text()).toContain('console/main.js');
    expect((await fetch(`${url}/console/main.js`)).status).toBe(200);
    await inProduct('node', 'product.mjs', url);
    await eventually(async () => {
      const query = encodeURIComponent('SELECT reward FROM episodes');
      expect(await (await fetch(`${url}/sql?query=${query}`)).text()).toBe('0.75\n');
    });
  } finally {
    pipeline.kill();
    await exited;
  }
}

onRequest(
  'a fresh clone installs and packs, and its tarball works in an empty folder',
  async () => {
    const clone = scratchFolder();
    await run(clone, 'git', 'clone', '--quiet', packagePath(), '.');
    await run(clone, 'npm', 'ci');
    await installAndUse(join(clone, (await run(clone, 'npm', 'pack', '--silent')).trim()));
  },
  TIMEOUT_MS,
);

onRequest(
  'a git URL works in an empty folder',
  () => installAndUse(`git+${pathToFileURL(packagePath()).href}`),
  TIMEOUT_MS,
);
