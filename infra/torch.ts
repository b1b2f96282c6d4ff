import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../libs/package/paths.js';

const VENV = packagePath('.cache', 'torch');
const run = promisify(execFile);

/** A Python with what the PyTorch trainer needs. The first call installs it, which takes minutes. */
export async function torchPython(): Promise<string> {
  const python = join(VENV, 'bin', 'python');
  if (!existsSync(python)) await run('python3', ['-m', 'venv', VENV]);
  const requirements = packagePath('services', 'trainer-torch', 'requirements.txt');
  await run(python, ['-m', 'pip', 'install', '--quiet', '-r', requirements]);
  return python;
}
