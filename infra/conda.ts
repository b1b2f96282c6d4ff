import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../libs/package/paths.js';

/** The path of a program: the one on PATH, or else conda-forge's, installed under `.cache/`. */
export async function findOrInstall(program: string, condaPackage: string): Promise<string> {
  const prefix = packagePath('.cache', condaPackage);
  const folders = [...(process.env.PATH?.split(delimiter) ?? []), join(prefix, 'bin')];
  const found = folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
  if (found) return found;
  const options = ['--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge'];
  await promisify(execFile)('micromamba', ['create', ...options, condaPackage]).catch(
    (cause: unknown) => {
      throw new Error(`${program} is not on PATH, and micromamba could not install it`, { cause });
    },
  );
  return join(prefix, 'bin', program);
}
