import { packagePath } from '../libs/package/paths.js';
import { pythonWith } from './python.js';

/** A Python with what the PyTorch trainer needs. The first call installs it, which takes minutes. */
export function torchPython(): Promise<string> {
  return pythonWith('torch', packagePath('services', 'trainer-torch', 'requirements.txt'));
}
