import { packagePath } from '../libs/package/paths.js';
import { pythonWith } from './python.js';

/** A Python with what the PyTorch trainer needs. The first call installs it, which takes minutes. */
export function torchPython(): Promise<string> {
  const requirements = packagePath('services', 'trainer-torch', 'requirements.txt');
  // Most of it is never imported, so Python is left to compile what is.
  return pythonWith('torch', requirements, '--no-compile');
}
