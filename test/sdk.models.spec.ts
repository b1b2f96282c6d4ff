import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { DocExamples } from './doc-examples.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

it('computes the assignment in Python, as docs/sdk.md shows', async () => {
  const pipeline = await runPipeline({}, ['gateway']);
  const page = new DocExamples('docs/sdk.md');
  const printed = await page.run('hashlib', { url: pipeline.url }).finally(() => pipeline.stop());
  expect(printed).toBe(`base ${0xa0ef1aff / 2 ** 32}\n`);
  expect(page.unrun(['python'])).toEqual([]);
});

it('loads the SDK, which has its types, from the file that npm pack makes', () => {
  const cwd = scratchFolder();
  const run = (command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd }).toString().trim();
  const installed = join(cwd, 'node_modules/onpolicy');
  mkdirSync(installed, { recursive: true });
  const flags = ['--ignore-scripts', '--offline', '--silent', '--cache', scratchFolder()];
  const file = run('npm', 'pack', packagePath(), ...flags);
  const listing = run('tar', '-xvzf', file, '-C', installed, '--strip-components=1');
  const dependency = 'node_modules/fastest-levenshtein';
  symlinkSync(packagePath(dependency), join(cwd, dependency));
  expect(listing).toContain('dist/libs/sdk/index.d.ts');
  expect(listing).toContain('dist/console/main.js');
  expect(run(process.execPath, '-p', "require('onpolicy/sdk').Onpolicy.name")).toBe('Onpolicy');
});
