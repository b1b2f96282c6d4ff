// Installs what the cluster and model suites would each wait for. It takes minutes, mostly idle.
import { findOrInstall } from './conda.js';
import { javaArguments } from './kafka/jars.js';
import { clickhousePython } from './python.js';
import { apicurioJar } from './registry/apicurio.js';
import { torchPython } from './torch.js';

async function servers(): Promise<void> {
  await javaArguments('error');
  await apicurioJar();
  await findOrInstall('weed', 'seaweedfs');
  await findOrInstall('bwrap', 'bubblewrap');
  await findOrInstall('llama-server', 'llama.cpp');
  await clickhousePython();
}

await Promise.all([servers(), torchPython()]);
