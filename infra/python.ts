import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../libs/package/paths.js';

const run = promisify(execFile);

/** The Python of a virtual environment under `.cache/`, once it has what a requirements file lists. */
export async function pythonWith(
  name: string,
  requirements: string,
  ...pipFlags: string[]
): Promise<string> {
  const venv = packagePath('.cache', name);
  const python = join(venv, 'bin', 'python');
  if (!existsSync(python)) await run('python3', ['-m', 'venv', venv]);
  await run(python, ['-m', 'pip', 'install', '--quiet', ...pipFlags, '-r', requirements]);
  return python;
}

export const clickhousePython = (): Promise<string> =>
  pythonWith('python-clickhouse', packagePath('test/python/clickhouse-requirements.txt'));
