import { spawnSync } from 'node:child_process';
import { describe, it } from '@jest/globals';

/** `npm test` needs only Node, so a test that runs other programs is skipped without them. */
export function needing(...programs: string[]) {
  const areInstalled = programs.every((name) => !spawnSync(name, ['--version']).error);
  return areInstalled ? { describe, it } : { describe: describe.skip, it: it.skip };
}
